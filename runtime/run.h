/* One call of kpn1_run. The record is on the caller's stack and its arrays are in the arena. */
#ifndef KPN_RUN_H
#define KPN_RUN_H

#include "batching.h"
#include "heap.h"
#include "policy.h"
#include "ring.h"
#include "streams.h"
#include "trace.h"

#define NO_TASK KPN_UNKNOWN

/* Workers' numbers. */
enum { CALLER, FIRST_HELPER };

struct task_load {
  uint64_t busy_ns;   /* in the whole run */
  uint64_t recent_ns; /* a decaying sum over firings */
};

/* What the firings of a wavefront share, with no lock. */
struct wavefront {
  _Alignas(CACHE_LINE) _Atomic uint64_t batches_ended;
  _Atomic uint64_t span, width; /* the positions in a recent unit, and in a recent tile; or 0 */
  _Atomic bool abandoned;
};

/* The last batch to write a location, and the last two to read it. */
struct claim_marks {
  uint32_t written, read, read_before;
};

enum { CLAIM_LOCATIONS = 1 << 18, CLAIMED_ROWS = 1 << 14, CLAIMING_BATCHES = 128 };

struct row {
  kpn_word first, last;
};

/* The rows that one batch reads, or those that it writes. */
struct row_list {
  uint64_t start, end; /* in the ring */
  struct row hull;
  uint64_t slack; /* no less than any row's last less its first */
};

struct claims {
  bool have_hulls_met; /* in this run or an earlier one of its site */
  struct row_list lists[CLAIMING_BATCHES][2];
  struct row rows[2][CLAIMED_ROWS];
  uint32_t steps[2][CLAIMED_ROWS]; /* of each row, or 0 */
  struct claim_marks locations[CLAIM_LOCATIONS];
};

/* After the core's words of kpn_network.state. */
enum { NETWORK_SEAT = NETWORK_ITERATIONS + 1 };

/* The heap of the batches in flight. */
struct heap_account {
  uint64_t budget;
  kpn_word last_varied; /* the last task whose sizes vary, or NO_TASK */
  uint64_t peak_batch;  /* when site.varied_heap last rose or fell */
  bool passes_varied;
};

struct run {
  /* Fixed while the network runs. */
  struct kpn_network *network;
  struct placement *placements;
  size_t marks_offset, generators_offset, data_offset; /* from the start of a slot */
  kpn_word copies_out;                                 /* COPY_OUT buffers */
  kpn_word drawing_task;                               /* the one that DRAWS_AHEAD, or NO_TASK */
  struct claims *claims;
  bool may_fail, in_strips, has_claims, in_steps, allocates, has_rings, has_caller_tasks;
  bool is_first; /* no other run was in progress when it began */
  bool judged;   /* the policy may end the run */
  bool traced;
  unsigned seat, workers;
  kpn_word fp_control;
  void *locale;
  uint64_t started_at;
  uint64_t callers_time; /* at the start, if it has streams */

  /* Under the scheduler's lock. */
  _Alignas(CACHE_LINE) struct ring ring;
  struct task_load *loads;
  struct run *older;       /* in progress */
  uint64_t generation;     /* counts runs */
  unsigned workers_needed; /* to keep its heaviest task busy */
  unsigned firing_helpers;
  bool is_caller_idle, is_abandoned;
  unsigned running;     /* firings */
  kpn_word caller_task; /* what the caller is firing, or NO_TASK */
  kpn_word heaviest;    /* of the serial tasks */
  bool heaviest_is_critical, heaviest_starved;
  bool threads_failed;
  struct batching batching;
  struct heap_account heap;
  struct site_record site;
  struct entry_record entry;
  uint64_t reported_at;
  struct progress unreported;

  /* The results, which only committed batches contribute to. */
  enum run_end end;
  kpn_word exit;
  struct slot *failed;
  uint64_t units, rounds, busy_ns;
  struct effects effects;

  struct wavefront wavefront;
};

static inline bool has_flag(const struct run *run, kpn_word task, kpn_word flag) {
  return run->network->tasks[task].flags & flag;
}

static inline bool is_serial(const struct run *run, kpn_word task) {
  return task == 0 || has_flag(run, task, KPN_TASK_SERIAL | KPN_TASK_CALLER);
}

/* A run may take this much for each worker, however small its units are. */
enum { WORKER_BYTES = 768 << 10 };

/* Units: one for each worker, one that is being read and one that is being written. */
static inline uint64_t least_in_flight(const struct run *run) { return run->workers + 2; }

/* As they were before the slot's batch drew from them. */
static inline struct port_generators *generators_of(const struct run *run, struct slot *slot) {
  return (struct port_generators *)((char *)slot + run->generators_offset);
}

/* ---- layout.c ---- */

/* Places everything in the arena of the run's seat, and sets up the ring. Returns the bytes that it
 * uses, or 0 if there is not enough memory. */
size_t kpn1_lay_out(struct run *, uint64_t budget);
size_t kpn1_arena_bytes(unsigned seat);
void kpn1_free_arenas(void);

/* ---- buffers.c ---- */

static inline bool is_state(const struct kpn_buffer *buffer) {
  return buffer->flags & (KPN_BUFFER_STATE | KPN_BUFFER_RELOCATED | KPN_BUFFER_SAVED);
}

/* From one unit's part of a slot to the next's; 0 if a batch has only one. */
static inline uint64_t stride_of(const struct kpn_buffer *buffer) {
  if (is_state(buffer) || !(buffer->flags & (KPN_BUFFER_PER_UNIT | KPN_BUFFER_JOURNAL)))
    return 0;
  bool copied = buffer->flags & (KPN_BUFFER_COPY_IN | KPN_BUFFER_COPY_OUT);
  return copied ? whole_lines(buffer->bytes) : buffer->bytes;
}

void kpn1_buffers_begin_batch(const struct run *, struct slot *);
/* Bytes per unit that the slot's batches have really written. */
uint64_t kpn1_buffers_touched(const struct run *, const struct slot *);
void kpn1_buffers_commit(struct run *, struct slot *);
void kpn1_buffers_close(const struct run *);

/* ---- lines.c ---- */

/* In a batch of a run with rings. */
uint64_t kpn1_lines_most_rows(const struct run *);
/* The bytes of the buffer's ring, or 0 if it gets none. */
size_t kpn1_lines_size(const struct run *, kpn_word buffer, struct placement *, kpn_word rows,
                       kpn_word window, size_t room);
/* Leaves the batch's view of each frame in its placement's `state`, for kpn1_lines_close. */
void kpn1_lines_commit(struct run *, const struct slot *);
void kpn1_lines_close(const struct run *);

/* ---- wavefront.c ---- */

void kpn1_wavefront_fire(struct run *, struct slot *, const struct kpn_task *);
/* For a FOLLOWS_STEPS task, once its firing has returned. */
void kpn1_wavefront_end(struct run *, struct slot *);
/* In a batch, so that its skew leaves room for the other workers' batches. */
uint64_t kpn1_wavefront_most_units(const struct run *);

/* ---- claims.c ---- */

void kpn1_claims_begin_batch(const struct run *, struct slot *);

/* ---- row_claims.c: only the task that makes the claims calls these ---- */

void kpn1_row_claims_begin_batch(struct claims *, uint64_t batch);
/* In batches, back to the nearest that this one has to wait for. */
uint64_t kpn1_row_claims_distance(struct claims *, uint64_t batch, unsigned workers);

/* ---- throttle.c: for a run that allocates; all need the scheduler's lock ---- */

/* Whether the heap has room for a worker to fire the next batch of a task that allocates. It has
 * for the oldest batch on the caller. */
bool kpn1_throttle_admits(const struct run *, kpn_word task, unsigned worker);
/* In the next batch. */
uint64_t kpn1_throttle_most_units(const struct run *);
void kpn1_throttle_observe(struct run *, const struct slot *, kpn_word task);

/* ---- firing.c ---- */

/* Runs one task on one batch, with no lock held, and returns what the task did. */
kpn_word kpn1_fire(struct run *, struct slot *, kpn_word task);

/* ---- dispatch.c: the decisions within one run, all under the scheduler's lock ---- */

struct worker {
  unsigned number;     /* CALLER, or 1 more than the helper's */
  uint64_t generation; /* of the last run that it fired in */
  uint64_t batch;      /* that it fired last */
  kpn_word task;
  struct trace_lane lane;
};

struct fired {
  kpn_word result;
  kpn_word fp_flags; /* every thread's are clear between firings */
  uint64_t ns, ended_at;
  uint64_t touched_bytes; /* 0 if not measured */
};

static inline bool is_over(const struct run *run) {
  return run->ring.tail >= run->ring.end && run->running == 0;
}

/* An exit cuts the last batch short. */
static inline kpn_word units_done(const struct run *run, const struct slot *slot) {
  bool cut_short = run->end == RUN_EXIT && slot->batch + 1 == run->ring.end;
  return cut_short ? slot->payload.firing.units_begun : slot->payload.firing.units;
}

bool kpn1_has_firing(const struct run *, unsigned worker);
/* Returns the slot for worker->task to fire, or null. */
struct slot *kpn1_claim_firing(struct run *, struct worker *);
/* Also commits the batches that are done. */
void kpn1_finish_firing(struct run *, struct slot *, kpn_word task, struct fired);
/* Tells the policy what has been done since the last time. */
void kpn1_report(struct run *, uint64_t now);

/* ---- scheduler.c ---- */

/* Whether a run may begin beside the others, none of which it would then have to wait for. Needs
 * the token. */
bool kpn1_may_schedule(void);
/* Needs the token. */
void kpn1_announce_caller(const struct run *);
/* Fires on the calling thread until the run is over and no other thread is inside it. */
void kpn1_schedule(struct run *);
/* Ends the run for a calling thread that will never come back to kpn1_schedule. */
void kpn1_abandon(struct run *);
/* A helper's life: returns after a long idle spell, or when dismissed. */
void kpn1_help(unsigned helper);
void kpn1_dismiss_helpers(bool dismissed);
/* For the child of a fork, in which the helpers no longer exist. */
void kpn1_forget_helpers(void);

/* ---- workers.c: all but kpn1_workers_helpers need the token ---- */

/* Makes sure that the helpers belong to this process, and have stacks as deep as the caller's.
 * Returns that depth, or 0 if other runs are in the way. */
size_t kpn1_workers_adopt(bool is_only_run);
unsigned kpn1_workers_helpers(void);
bool kpn1_workers_is_helper(void);
/* Starts threads until there are `helpers`. False if one could not be started. */
bool kpn1_workers_start(unsigned helpers);

/* ---- stats.c ---- */

void kpn1_write_stats(const struct run *, uint64_t now);

#endif
