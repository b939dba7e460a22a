/* One call of kpn1_run. The record is on the caller's stack and its arrays are in the arena. */
#ifndef KPN_RUN_H
#define KPN_RUN_H

#include "batching.h"
#include "heap.h"
#include "policy.h"
#include "ring.h"
#include "streams.h"

#define NO_TASK KPN_UNKNOWN

struct task_load {
  uint64_t busy_ns;   /* in the whole run */
  uint64_t recent_ns; /* a decaying sum over firings */
};

/* Where a kpn_buffer is during the run. */
struct placement {
  size_t offset, stride; /* in a slot's data; a stride of 0 means once per batch */
  char *state;           /* the origin, or where the state has moved to */
  char *pristine;        /* WRITTEN_BACK: the bytes as the run found it */
  void *last;            /* COPY_OUT: the latest committed copy; under the scheduler's lock */
  struct slot *pinned;   /* where a task may fail: the slot that holds `last` */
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

/* What a run leaves in its network's `state`. */
enum { NETWORK_JOURNAL_END, NETWORK_ITERATIONS };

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
  bool may_fail, saves, in_strips, has_claims, in_steps, allocates;
  bool judged; /* the policy may end the run */
  bool traced;
  unsigned workers;
  kpn_word fp_control;
  void *locale;
  uint64_t started_at;

  /* Under the scheduler's lock. */
  _Alignas(CACHE_LINE) struct ring ring;
  struct task_load *loads;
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
  kpn_word fp_flags;
  int error;
  kpn_word error_nest;

  struct wavefront wavefront;
};

static inline bool has_flag(const struct run *run, kpn_word task, kpn_word flag) {
  return run->network->tasks[task].flags & flag;
}

static inline bool is_serial(const struct run *run, kpn_word task) {
  return task == 0 || has_flag(run, task, KPN_TASK_SERIAL | KPN_TASK_CALLER);
}

/* As they were before the slot's batch drew from them. */
static inline struct port_generators *generators_of(const struct run *run, struct slot *slot) {
  return (struct port_generators *)((char *)slot + run->generators_offset);
}

/* ---- layout.c ---- */

/* Places everything in the arena and sets up the ring. Returns the bytes that it uses, or 0 if
 * there is not enough memory. */
size_t kpn1_lay_out(struct run *, uint64_t budget);
size_t kpn1_arena_bytes(void);
void kpn1_free_arena(void);

/* ---- buffers.c ---- */

static inline bool is_state(const struct kpn_buffer *buffer) {
  return buffer->flags & (KPN_BUFFER_STATE | KPN_BUFFER_RELOCATED | KPN_BUFFER_SAVED);
}

void kpn1_buffers_open(struct run *);
void kpn1_buffers_begin_batch(const struct run *, struct slot *);
/* Bracket each firing. */
void kpn1_buffers_save(const struct run *, struct slot *, kpn_word task);
void kpn1_buffers_share(const struct run *, struct slot *, kpn_word task);
/* Bytes per unit that the slot's batches have really written. */
uint64_t kpn1_buffers_touched(const struct run *, const struct slot *);
void kpn1_buffers_commit(struct run *, struct slot *);
void kpn1_buffers_restore(struct run *, const struct slot *);
void kpn1_buffers_close(struct run *);

/* ---- lines.c ---- */

/* Also limits the rows in flight to what the rings hold. */
void kpn1_lines_open(struct run *);
void kpn1_lines_begin_batch(const struct run *, struct slot *);
void kpn1_lines_close(struct run *);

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

/* Whether the heap has room for a task that allocates to fire its next batch. */
bool kpn1_throttle_admits(const struct run *, kpn_word task);
/* In the next batch. */
uint64_t kpn1_throttle_most_units(const struct run *);
void kpn1_throttle_observe(struct run *, const struct slot *, kpn_word task);

/* ---- firing.c ---- */

/* Runs one task on one batch, with no lock held, and returns what the task did. */
kpn_word kpn1_fire(struct run *, struct slot *, kpn_word task);
/* Hands a failed batch's journal to kpn1_replay. If true, the last replay returns the token. */
bool kpn1_offer_journal(struct kpn_network *, const struct slot *);

/* ---- scheduler.c ---- */

/* Fires on the calling thread until the run is over and no other thread is inside it. */
void kpn1_schedule(struct run *);
/* Ends the run for a calling thread that will never come back to kpn1_schedule. */
void kpn1_abandon(struct run *);
/* A helper's life: returns after a long idle spell, or when dismissed. */
void kpn1_help(void);
void kpn1_dismiss_helpers(bool dismissed);
/* For the child of a fork, in which the helpers no longer exist. */
void kpn1_forget_helpers(void);

/* ---- workers.c: all need the token ---- */

/* Makes sure that the helpers belong to this process and have stacks at least so deep. */
void kpn1_workers_adopt(size_t stack_bytes);
unsigned kpn1_workers_helpers(void);
/* Starts threads until there are `helpers`. False if one could not be started. */
bool kpn1_workers_start(unsigned helpers);

/* ---- stats.c ---- */

void kpn1_write_stats(const struct run *, uint64_t now);

#endif
