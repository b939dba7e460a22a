/* One run of a statically mapped network. The record is on the caller's stack, and all else is in
 * the arena:
 *
 *     arena   cores, placements, slots, each buffer's relocated state and its batches
 *     slot    struct slot, views, marks */
#ifndef KPN_STATIC_RUN_H
#define KPN_STATIC_RUN_H

#include "../effects.h"
#include "../lines.h"
#include "mapping.h"
#include "progress.h"
#include "system.h"

enum { LINE = 64 };

/* Counters start just short of wrapping round, so that every test passes that point. */
#define FIRST_POSITION ((uint32_t)-40)

struct core {
  _Alignas(LINE) struct counter next; /* the position of the firing that it is at */
  /* Twice the position at which task 0 began the earliest batch that it failed, plus 1; or 0.
   * `next` orders it. */
  _Atomic uint32_t failed;
  kpn_word fp_flags; /* of tasks that pass others, whose batches are never undone */
};

struct slot {
  struct kpn_firing firing; /* first, so that a firing leads to its slot; no units: no batch */
  uint32_t begun_at;        /* task 0's position */
  kpn_word number;          /* of the slot */
  kpn_word tasks_fired;     /* of those that pass none */
  kpn_word outcome;         /* an exit, or KPN_PAUSED */
  kpn_word units_prepared;
  kpn_word fp_flags;
  struct journal_entry *journal;
  kpn_word journalled;
  int error;
  struct stamp stamp;     /* of `error` */
  struct counter reached; /* in a wavefront, the tiles up to this mark are done */
};

struct placement {
  char *start;        /* of the room for its batches, or else its state */
  kpn_word bytes;     /* of one batch's room; 0 for lines, which move on by themselves */
  kpn_word next, end; /* the next batch's room, and where they wrap round, from `start` */
  char *state;        /* the origin, or where it has moved to */
  char *pristine;     /* WRITTEN_BACK: the bytes as the run found it */
  char *last;         /* COPY_OUT: the latest committed copy that has not gone back yet */
};

struct run {
  struct kpn_network *network;
  const struct kpn_mapping *mapping;
  struct core *cores;
  struct placement *placements;
  char *slots;
  kpn_word slot_bytes, batch_units;
  kpn_word used;  /* bytes of the arena */
  kpn_word flags; /* of all tasks together */
  bool has_lines;
  bool in_turn; /* the caller is every core */

  _Alignas(LINE) struct counter over; /* passes 0 when all is committed that will be */

  /* Only the core of task 0 uses these. */
  _Alignas(LINE) kpn_word issued; /* units */
  kpn_word in_flight, committed;  /* batches */
  bool is_exhausted;              /* no batch follows */
  kpn_word outcome;
  struct slot *failed;
  kpn_word fp_flags;
  int error;
  kpn_word error_nest;
};

static inline kpn_word whole_lines_of(kpn_word bytes) {
  return (bytes + LINE - 1) & -(kpn_word)LINE;
}

static inline struct slot *slot_at(const struct run *run, kpn_word batch) {
  return (struct slot *)(run->slots + batch % run->mapping->slots * run->slot_bytes);
}

static inline stream_mark *marks_of(const struct run *run, struct slot *slot) {
  return (stream_mark *)(slot->firing.views + run->network->buffer_count);
}

/* ---- slots.c ---- */

/* Room in the arena for `count` times `bytes`, which are whole lines. */
char *kpn1_static_take(struct run *, kpn_word bytes, kpn_word count);
/* False if the arena cannot hold one unit in each slot. */
bool kpn1_static_lay_out(struct run *);
void kpn1_static_begin_batch(const struct run *, struct slot *);
enum moment { BEFORE_FIRING, AFTER_FIRING, UNDOING };
/* Saves the state of `task`, shares the saved copy, or restores it. */
void kpn1_static_keep_state(const struct run *, struct slot *, kpn_word task, enum moment);
void kpn1_static_commit_buffers(const struct run *, struct slot *);
void kpn1_static_close_buffers(const struct run *);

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
  /* At the start of each batch. */
  void (*slide_lines)(const struct run *, const struct kpn_firing *);
  /* After each firing. */
  void (*share_lines)(const struct run *, const struct kpn_firing *, kpn_word task);
  /* False if the run is over. */
  bool (*fire_tiles)(struct worker *, struct slot *, const struct kpn_task *);
} kpn1_static_lines, kpn1_static_wavefront;

static inline const struct form_code *code_of(const struct run *run) { return run->network->code; }

/* ---- schedule.c ---- */

/* The job of each core. */
void kpn1_static_work(void *run, unsigned core);

#endif
