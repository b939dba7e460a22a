/* Within one run: which firing a worker takes next, and what follows when it is done. */
#include "run.h"
#include <limits.h>

enum { CRITICAL_BACKLOG = 2, MANY_HELPERS = 8 };

/* ---- Choosing a firing ---- */

static bool is_firing(const struct run *run, kpn_word task) {
  return run->ring.cursors[task].next != run->ring.cursors[task].done;
}

/* Whether the task's next batch has to wait for one that the task is still firing. */
static bool is_held_back(const struct run *run, kpn_word task) {
  const struct cursor *cursor = &run->ring.cursors[task];
  if (has_flag(run, task, KPN_TASK_FOLLOWS_CLAIMS))
    return ring_slot(&run->ring, cursor->next)->claim_distance <= cursor->next - cursor->done;
  if (has_flag(run, task, KPN_TASK_SPACED))
    return cursor->next - cursor->done >= run->network->at_once;
  return is_serial(run, task) && is_firing(run, task);
}

/* With few batches to spare, the helpers would run dry while the caller was in a long firing. */
static bool caller_stays_free(const struct run *run) {
  return run->firing_helpers >= MANY_HELPERS && run->has_caller_tasks &&
         run->ring.widest_window < 2 * run->workers;
}

static bool is_ready(const struct run *run, kpn_word task, unsigned worker) {
  return ring_can_acquire(&run->ring, task) && !is_held_back(run, task) &&
         (worker == CALLER ? is_serial(run, task) || !caller_stays_free(run)
                           : !has_flag(run, task, KPN_TASK_CALLER)) &&
         (!has_flag(run, task, KPN_TASK_ALLOCATES) || kpn1_throttle_admits(run, task, worker));
}

/* Of the tasks before `end`, the one that is ready with the oldest batch. */
static kpn_word oldest_ready(const struct run *run, kpn_word end, unsigned worker) {
  for (kpn_word task = end; task-- > 0;)
    if (is_ready(run, task, worker))
      return task;
  return NO_TASK;
}

static kpn_word choose(const struct run *run, const struct worker *worker) {
  const struct ring *ring = &run->ring;
  /* What nobody else can do comes first, and input before output, to keep the helpers supplied. */
  for (kpn_word task = 0; worker->number == CALLER && task < ring->task_count; task++)
    if (has_flag(run, task, KPN_TASK_CALLER) && is_ready(run, task, CALLER))
      return task;

  /* Time that a critical task spends idle is lost for good. */
  if (run->heaviest_is_critical) {
    kpn_word task = run->heaviest;
    if (is_ready(run, task, worker->number))
      return task;
    if (task > 0 && ring_backlog(ring, task) < CRITICAL_BACKLOG &&
        (task = oldest_ready(run, task, worker->number)) != NO_TASK)
      return task;
  }

  /* The batch that this worker has just fired is in its cache. */
  kpn_word next = worker->task + 1;
  if (next < ring->task_count && ring->cursors[next].next == worker->batch &&
      is_ready(run, next, worker->number))
    return next;
  return oldest_ready(run, ring->task_count, worker->number);
}

/* A worker is idle for want of batches. More in flight would help, unless they would only queue up
 * in front of a serial task that is always busy. */
static bool widen_window(struct run *run) {
  struct ring *ring = &run->ring;
  bool input_waits_worker = has_flag(run, 0, KPN_TASK_CALLER) && run->caller_task != NO_TASK &&
                            !has_flag(run, run->caller_task, KPN_TASK_CALLER);
  if (ring->window == ring->widest_window || ring->cursors[0].next >= ring->end ||
      (ring_has_space(ring) && !input_waits_worker) ||
      (is_firing(run, run->heaviest) && !run->heaviest_starved))
    return false;
  ring->window++;
  run->heaviest_starved = false;
  return true;
}

static void stop_input(struct run *run, enum run_end why) {
  if (run->ring.end == UINT64_MAX) {
    run->ring.end = run->ring.cursors[0].next;
    run->end = why;
  }
}

bool kpn1_has_firing(const struct run *run, unsigned worker) {
  return oldest_ready(run, run->ring.task_count, worker) != NO_TASK;
}

struct slot *kpn1_claim_firing(struct run *run, struct worker *worker) {
  kpn_word task = choose(run, worker);
  if (task == NO_TASK && widen_window(run))
    task = choose(run, worker);
  if (worker->number == CALLER)
    run->caller_task = task;
  if (task == NO_TASK)
    return NULL;

  struct slot *slot;
  if (task == 0) {
    slot = kpn1_ring_acquire_space(&run->ring);
    if (run->batching.in_tiles)
      run->batching.most_units = kpn1_wavefront_most_units(run);
    if (run->allocates)
      run->batching.heap_units = kpn1_throttle_most_units(run);
    slot->allocator = UINT_MAX;
    slot->payload.firing.first = run->batching.issued;
    slot->payload.firing.units = kpn1_batching_next(&run->batching);
    if (run->batching.issued == run->batching.limit)
      stop_input(run, RUN_LIMIT);
  } else {
    slot = kpn1_ring_acquire_data(&run->ring, task);
  }
  if (has_flag(run, task, KPN_TASK_ALLOCATES))
    slot->allocator = worker->number;
  run->running++;
  worker->task = task;
  worker->batch = slot->batch;
  return slot;
}

/* ---- Finishing a firing ---- */

static void find_heaviest(struct run *run) {
  uint64_t total = 0;
  kpn_word heaviest = 0;
  for (kpn_word task = 0; task < run->ring.task_count; task++) {
    total += run->loads[task].recent_ns;
    if (is_serial(run, task) && run->loads[task].recent_ns > run->loads[heaviest].recent_ns)
      heaviest = task;
  }
  run->heaviest = heaviest;
  /* Critical means that it needs most of a core for every worker to be busy. */
  run->heaviest_is_critical =
      run->workers > 1 && run->loads[heaviest].recent_ns * run->workers * 3 >= total * 2;
  uint64_t heaviest_ns = max(run->loads[heaviest].recent_ns, 1);
  run->workers_needed = clamp((total + heaviest_ns * 7 / 8) / heaviest_ns, 1, run->workers);
}

static void commit(struct run *run, struct slot *slot, uint64_t now) {
  kpn_word units = units_done(run, slot);
  run->units += units;
  run->rounds += slot->payload.firing.rounds;
  run->busy_ns += slot->busy_ns;
  run->unreported.rounds += slot->payload.firing.rounds;
  if (run->may_fail)
    run->unreported.busy_ns += slot->busy_ns;
  kpn1_buffers_commit(run, slot);
  kpn1_batching_observe(&run->batching, units, slot->busy_ns);
  kpn1_batching_observe_chunk(&run->batching, slot->busy_ns, now - run->started_at);
  if (run->has_claims)
    kpn1_batching_observe_claims(&run->batching, units, slot->claim_distance);
  kpn1_ring_unpin(&run->ring, slot);
}

void kpn1_report(struct run *run, uint64_t now) {
  /* Workers read the clock before they queue for the lock, so times can arrive out of order. */
  now = max(now, run->reported_at);
  run->unreported.wall_ns = now - run->reported_at;
  /* Until there is work enough for a helper, the network cannot be expected to win. */
  if (run->judged && kpn1_policy_helpers(&run->site, &run->entry, now - run->started_at)) {
    kpn1_policy_account(&run->site, run->unreported);
    if (!run->in_strips &&
        !kpn1_policy_continue(&run->site, &run->entry, batching_typical_ns(&run->batching)))
      stop_input(run, RUN_PAUSED);
  }
  run->reported_at = now;
  run->unreported = (struct progress){0};
}

void kpn1_finish_firing(struct run *run, struct slot *slot, kpn_word task, struct fired fired) {
  struct ring *ring = &run->ring;
  struct task_load *load = &run->loads[task];
  run->running--;
  load->busy_ns += fired.ns;
  load->recent_ns += fired.ns - load->recent_ns / 16;
  slot->busy_ns += fired.ns;
  slot->payload.fp_flags |= fired.fp_flags;
  if (!run->may_fail) /* work that could be undone is credited when it commits */
    run->unreported.busy_ns += fired.ns;
  if (fired.touched_bytes)
    run->batching.touched_bytes = fired.touched_bytes;
  if (has_flag(run, task, KPN_TASK_SIZES_VARY))
    kpn1_throttle_observe(run, slot, task);

  if (slot->batch >= ring->end) /* an earlier batch has failed */
    return;
  if (fired.result == KPN_FAILED) {
    ring->end = slot->batch;
    run->end = RUN_FAILED;
    run->failed = slot;
    return;
  }
  if (fired.result != KPN_PAUSED && task == 0) {
    ring->end = slot->batch + 1;
    run->end = RUN_EXIT;
    run->exit = fired.result;
  }
  kpn1_ring_release_data(ring, task, slot);
  if (task == run->heaviest && !ring_can_acquire(ring, task))
    run->heaviest_starved = true;

  uint64_t tail = ring->tail;
  while ((slot = kpn1_ring_release_space(ring)))
    commit(run, slot, fired.ended_at);
  if (ring->tail != tail) {
    find_heaviest(run);
    kpn1_report(run, fired.ended_at);
  }
}
