/* The circular buffer that carries batches through the tasks.
 *
 *     acquire_space -> task 0 -> release_data
 *     acquire_data  -> task t -> release_data      for each later task
 *     release_space                                once every task has released the batch
 *
 * Batches go round in order, but the slots that hold them are reused last in, first out, so a
 * deep ring touches only the memory that it needs. A slot whose contents outlive its batch is
 * *pinned*, and a spare takes its place. The scheduler's lock guards all of it. */
#ifndef KPN_RING_H
#define KPN_RING_H

#include "core/payload.h"
#include "port.h"
#include "sync.h"

/* Between an acquire and its release, a slot belongs to the thread that fires it. A task that
 * passes another writes only its own buffers. */
struct slot {
  struct payload payload;
  uint64_t batch;
  const struct slot *oldest; /* in flight when this batch began; for task 0, which reuses slots */
  uint32_t tasks_done;       /* all before this one are done, and of it and those after: */
  uint32_t later_done;       /* a bit for each */
  kpn_word pins;             /* its batch holds one */
  uint64_t busy_ns;
  struct kpn_heap heap;    /* noted so far: all that is passed, and the largest scratch */
  unsigned allocator;      /* the worker that has fired a task that allocates, or UINT_MAX */
  struct port_mark *marks; /* one per stream */
  struct slot *next_free;

  struct claims *claims;
  bool lists_rows;
  uint32_t step;           /* the steps that the firing has begun */
  uint32_t claim_mark;     /* this batch's */
  uint32_t claim_distance; /* in batches, back to the nearest whose claims conflict with its own */

  /* In a wavefront. The next batch reads the last two at any time. */
  struct run *run;
  struct slot *previous; /* when this batch began; meaningless for the first */
  uint64_t waited_ns;    /* in the current firing */
  _Alignas(CACHE_LINE) _Atomic intptr_t reached; /* all lower positions are done */
  struct event moved;
};

/* One task's position. It has started the batches before `next` and finished those before `done`.
 */
struct cursor {
  uint64_t next, done;
};

struct ring {
  uint64_t tail;   /* the oldest batch that still owns a slot */
  uint64_t end;    /* no firing starts from this batch on */
  kpn_word window; /* batches allowed in flight, at most widest_window */
  struct slot *free;
  kpn_word slots_used;

  const struct kpn_task *tasks;
  kpn_word task_count;
  kpn_word widest_window; /* the slots, less the spares */
  struct cursor *cursors;
  struct slot **order; /* by batch & order_mask */
  kpn_word order_mask;
  char *slots;
  size_t slot_bytes;
};

static inline struct slot *ring_slot(const struct ring *ring, uint64_t batch) {
  return ring->order[batch & ring->order_mask];
}

static inline struct slot *ring_slot_around(const struct ring *ring, const char *byte) {
  return (struct slot *)(byte - (byte - ring->slots) % ring->slot_bytes);
}

static inline bool ring_has_space(const struct ring *ring) {
  return ring->cursors[0].next - ring->tail < ring->window;
}

/* The batches that all tasks before `end` have finished, apart from those that `passes` names. */
static inline uint64_t ring_done_before(const struct ring *ring, kpn_word end, kpn_word passes) {
  uint64_t done = UINT64_MAX;
  for (kpn_word task = end; task-- > 0; passes >>= 1) {
    if (passes & 1)
      continue;
    done = ring->cursors[task].done < done ? ring->cursors[task].done : done;
    if (!ring->tasks[task].passes)
      break;
  }
  return done;
}

/* Batches that `task`, which is not the first, could acquire now. */
static inline uint64_t ring_backlog(const struct ring *ring, kpn_word task) {
  return ring_done_before(ring, task, ring->tasks[task].passes) - ring->cursors[task].next;
}

static inline bool ring_can_acquire(const struct ring *ring, kpn_word task) {
  return ring->cursors[task].next < ring->end &&
         (task == 0 ? ring_has_space(ring) : ring_backlog(ring, task) > 0);
}

/* Pairs with the kpn1_ring_unpin that freed the slot. */
struct slot *kpn1_ring_acquire_space(struct ring *);
/* Pairs with the kpn1_ring_release_data of the tasks that it follows. */
struct slot *kpn1_ring_acquire_data(struct ring *, kpn_word task);
void kpn1_ring_release_data(struct ring *, kpn_word task, struct slot *);
/* Retires the oldest batch if every task is done with it, and returns its slot for unpinning. */
struct slot *kpn1_ring_release_space(struct ring *);
void kpn1_ring_unpin(struct ring *, struct slot *);

#endif
