/* One run of a statically mapped network. The record is on the caller's stack, and all else is in
 * the arena:
 *
 *     arena   cores, placements, slots, each buffer's relocated state and its batches
 *     slot    struct slot, views, marks */
#ifndef KPN_STATIC_RUN_H
#define KPN_STATIC_RUN_H

#include "../core/lines.h"
#include "mapping.h"
#include "progress.h"
#include "system.h"

/* Counters start just short of wrapping round, so that every test passes that point. */
#define FIRST_POSITION ((uint32_t)-40)

struct core {
  _Alignas(KPN_LINE) struct counter next; /* it has finished every awaited firing before this */
  /* Twice the position at which task 0 began the earliest batch that it failed, plus 1; or 0.
   * `next` orders it. */
  _Atomic uint32_t failed;
  kpn_word fp_flags; /* of the batches that are never undone */
};

struct slot {
  struct payload payload; /* with no units: no batch */
  uint32_t begun_at;      /* task 0's position */
  struct counter reached; /* in a wavefront, the tiles up to this mark are done */
  kpn_word outcome;       /* an exit, or KPN_PAUSED */
};

struct run {
  struct kpn_network *network;
  const struct kpn_mapping *mapping;
  struct core *cores;
  struct placement *placements;
  char *slots;
  kpn_word slot_bytes, batch_units;
  kpn_word used;         /* bytes of the arena */
  kpn_word flags;        /* of all tasks together */
  kpn_word buffer_flags; /* of all buffers together */
  bool in_turn;          /* the caller is every core */

  _Alignas(KPN_LINE) struct counter over; /* passes 0 when all is committed that will be */

  /* Only the core of task 0 uses these. */
  _Alignas(KPN_LINE) kpn_word issued; /* units */
  kpn_word in_flight, committed;      /* batches */
  bool is_exhausted;                  /* no batch follows */
  kpn_word outcome;
  struct slot *failed;
  struct effects effects;
};

static inline struct slot *slot_at(const struct run *run, kpn_word batch) {
  return (struct slot *)(run->slots + batch % run->mapping->slots * run->slot_bytes);
}

static inline stream_mark *marks_of(const struct run *run, struct slot *slot) {
  return (stream_mark *)(slot->payload.firing.views + run->network->buffer_count);
}

/* ---- slots.c ---- */

/* Room in the arena for `count` times `bytes`, which are whole lines. */
char *kpn1_static_take(struct run *, kpn_word bytes, kpn_word count);
/* False if the arena cannot hold one unit in each slot. */
bool kpn1_static_lay_out(struct run *);
void kpn1_static_begin_batch(const struct run *, struct slot *);
void kpn1_static_commit_batch(struct run *, const struct slot *);

struct worker {
  struct run *run;
  unsigned core;
  kpn_word step, task;
  uint32_t position;
  kpn_word tile_width;
};

/* Modulo the period, and at least half of it. */
static inline kpn_word batch_of(const struct worker *worker) {
  const struct kpn_mapping *mapping = worker->run->mapping;
  return mapping->period + worker->step - mapping->tasks[worker->task].lag;
}

/* ---- lines.c, wavefront.c ---- */

/* Only a network that needs it leads to this code, so other programs do without. */
extern const struct form_code {
  void (*place_lines)(struct run *, kpn_word buffer);
  __typeof__(kpn1_slide_lines) *slide_lines;
  __typeof__(kpn1_share_lines) *share_lines;
  /* False if the run is over. */
  bool (*fire_tiles)(struct worker *, struct slot *, const struct kpn_task *);
} kpn1_static_lines, kpn1_static_wavefront;

static inline const struct form_code *code_of(const struct run *run) { return run->network->code; }

/* ---- schedule.c ---- */

/* The job of each core. */
void kpn1_static_work(void *run, unsigned core);

#endif
