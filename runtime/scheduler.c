/* Who fires what. The workers are the caller and its helper threads.
 *
 * A worker takes the lock once per firing, to finish one and claim the next. That lock is also what
 * orders the tasks' own memory accesses. Helpers reach a run only under the lock or during a
 * firing, so the caller never waits for a helper that has no firing. */
#include "fpenv.h"
#include "run.h"
#include "settings.h"
#include "sync.h"
#include "trace.h"
#include <string.h>

enum {
  SPIN_NS = MICROSECONDS(250), /* longer than a batch, so a steady run makes no system calls */
  CROWDED_SPIN_NS = MICROSECONDS(2),
  HELPER_LINGER_NS = MILLISECONDS(100), /* then it ends, and so cannot keep the process alive */
  ABANDON_POLL_NS = MICROSECONDS(100),
  TIME_SLICE_NS = MILLISECONDS(1), /* a firing this long may have lost its core for a while */
  WATCHED_FIRINGS = 1024,          /* after one, so many are timed by their threads' own clocks */
  SEEDED_DELAY_NS = MICROSECONDS(30),
  CRITICAL_BACKLOG = 2,
  FOOTPRINT_BATCH = 32, /* by now, batches have reached their size */
};

struct scheduler {
  _Alignas(CACHE_LINE) struct lock lock;
  struct run *run;     /* null between runs */
  uint64_t generation; /* counts runs */
  uint64_t spin_ns;
  unsigned idle_helpers, firing_helpers;
  unsigned firings_to_watch;
  bool caller_idle, dismissed;
  struct event for_caller, for_helpers;
} kpn1_scheduler;

struct worker {
  bool is_caller;
  uint64_t generation; /* of the last run that it fired in */
  uint64_t batch;      /* that it fired last */
  kpn_word task;
  struct trace_lane lane;
};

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

static bool is_ready(const struct run *run, kpn_word task, bool for_caller) {
  return ring_can_acquire(&run->ring, task) && !is_held_back(run, task) &&
         (for_caller || !has_flag(run, task, KPN_TASK_CALLER)) &&
         (!has_flag(run, task, KPN_TASK_ALLOCATES) || kpn1_throttle_admits(run, task));
}

/* Of the tasks before `end`, the one that is ready with the oldest batch. */
static kpn_word oldest_ready(const struct run *run, kpn_word end, bool for_caller) {
  for (kpn_word task = end; task-- > 0;)
    if (is_ready(run, task, for_caller))
      return task;
  return NO_TASK;
}

static kpn_word choose(const struct run *run, const struct worker *worker) {
  const struct ring *ring = &run->ring;
  /* What nobody else can do comes first, and input before output, to keep the helpers supplied. */
  for (kpn_word task = 0; worker->is_caller && task < ring->task_count; task++)
    if (has_flag(run, task, KPN_TASK_CALLER) && is_ready(run, task, true))
      return task;

  /* Time that a critical task spends idle is lost for good. */
  if (run->heaviest_is_critical) {
    kpn_word task = run->heaviest;
    if (is_ready(run, task, worker->is_caller))
      return task;
    if (task > 0 && ring_backlog(ring, task) < CRITICAL_BACKLOG &&
        (task = oldest_ready(run, task, worker->is_caller)) != NO_TASK)
      return task;
  }

  /* The batch that this worker has just fired is in its cache. */
  kpn_word next = worker->task + 1;
  if (next < ring->task_count && ring->cursors[next].next == worker->batch &&
      is_ready(run, next, worker->is_caller))
    return next;
  return oldest_ready(run, ring->task_count, worker->is_caller);
}

/* A worker is idle for want of batches. More in flight would help, unless they would only queue up
 * in front of a serial task that is always busy. */
static bool widen_window(struct run *run) {
  struct ring *ring = &run->ring;
  bool input_waits_for_caller = has_flag(run, 0, KPN_TASK_CALLER) && run->caller_task != NO_TASK &&
                                !has_flag(run, run->caller_task, KPN_TASK_CALLER);
  if (ring->window == ring->widest_window || ring->cursors[0].next >= ring->end ||
      (ring_has_space(ring) && !input_waits_for_caller) ||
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

/* Returns the slot for worker->task to fire, or null. */
static struct slot *claim(struct run *run, struct worker *worker) {
  kpn_word task = choose(run, worker);
  if (task == NO_TASK && widen_window(run))
    task = choose(run, worker);
  if (worker->is_caller)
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
    slot->firing.first = run->batching.issued;
    slot->firing.units = kpn1_batching_next(&run->batching);
    if (run->batching.issued == run->batching.limit)
      stop_input(run, RUN_LIMIT);
  } else {
    slot = kpn1_ring_acquire_data(&run->ring, task);
  }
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
}

static void commit(struct run *run, struct slot *slot, uint64_t now) {
  bool cut_short = run->end == RUN_EXIT && slot->batch + 1 == run->ring.end;
  kpn_word units = cut_short ? slot->firing.units_begun : slot->firing.units;
  run->units += units;
  run->rounds += slot->firing.rounds;
  run->busy_ns += slot->busy_ns;
  run->unreported.rounds += slot->firing.rounds;
  if (run->may_fail)
    run->unreported.busy_ns += slot->busy_ns;
  run->fp_flags |= slot->fp_flags;
  commit_errno(&run->error, &run->error_nest, slot->error, &slot->stamp, run->in_strips);
  kpn1_buffers_commit(run, slot);
  kpn1_batching_observe(&run->batching, units, slot->busy_ns);
  kpn1_batching_observe_chunk(&run->batching, slot->busy_ns, now - run->started_at);
  if (run->has_claims)
    kpn1_batching_observe_claims(&run->batching, units, slot->claim_distance);
  kpn1_ring_unpin(&run->ring, slot);
}

static void report(struct run *run, uint64_t now) {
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

struct fired {
  kpn_word result;
  kpn_word fp_flags; /* every thread's are clear between firings */
  uint64_t ns, ended_at;
  uint64_t touched_bytes; /* 0 if not measured */
};

static void finish(struct run *run, struct slot *slot, kpn_word task, struct fired fired) {
  struct ring *ring = &run->ring;
  struct task_load *load = &run->loads[task];
  run->running--;
  load->busy_ns += fired.ns;
  load->recent_ns += fired.ns - load->recent_ns / 16;
  slot->busy_ns += fired.ns;
  slot->fp_flags |= fired.fp_flags;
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
    report(run, fired.ended_at);
  }
}

/* ---- The workers' loops, which hold the lock except where they say otherwise ---- */

static bool is_over(const struct run *run) {
  return run->ring.tail >= run->ring.end && run->running == 0;
}

/* Rouses one idle worker if there is something for it; that one rouses the next. */
static void unlock_and_rouse(struct scheduler *scheduler) {
  const struct run *run = scheduler->run;
  struct event *event = NULL;
  unsigned waiters = 1;
  if (run && scheduler->caller_idle &&
      (is_over(run) || oldest_ready(run, run->ring.task_count, true) != NO_TASK)) {
    scheduler->caller_idle = false;
    event = &scheduler->for_caller;
  } else if (run && scheduler->idle_helpers &&
             oldest_ready(run, run->ring.task_count, false) != NO_TASK) {
    waiters = scheduler->idle_helpers;
    event = &scheduler->for_helpers;
  }
  kpn1_unlock(&scheduler->lock);
  if (event)
    kpn1_event_signal(event, waiters);
}

static bool wait_unlocked(struct scheduler *scheduler, enum role role, struct patience patience) {
  struct event *event = role == ROLE_CALLER ? &scheduler->for_caller : &scheduler->for_helpers;
  uint32_t seen = event_count(event);
  unlock_and_rouse(scheduler);
  bool roused = kpn1_event_wait(event, seen, patience);
  kpn1_lock(&scheduler->lock, role);
  return roused;
}

/* The slot may be free by now, but nobody can take it while the lock is held. */
static void trace(const struct run *run, struct worker *worker, const struct slot *slot,
                  uint64_t start, struct fired fired) {
  bool cut_short = run->end == RUN_EXIT && worker->batch + 1 == run->ring.end;
  kpn1_trace_firing(&worker->lane,
                    (struct traced_firing){
                        .task = worker->task,
                        .units = cut_short ? slot->firing.units_begun : slot->firing.units,
                        .batch = worker->batch,
                        .started_at = start,
                        .ended_at = fired.ended_at,
                        .waited_ns = slot->waited_ns,
                        .busy_ns = fired.ns,
                    });
}

static void fire_unlocked(struct scheduler *scheduler, struct worker *worker, struct slot *slot) {
  struct run *run = scheduler->run;
  bool newcomer = worker->generation != scheduler->generation;
  worker->generation = scheduler->generation;
  /* Waiting for a core is not work, but waiting for input or output is. */
  bool watched = scheduler->firings_to_watch && !has_flag(run, worker->task, KPN_TASK_CALLER);
  scheduler->firings_to_watch -= watched;
  uint64_t delay_ns =
      batching_chance(&run->batching, worker->batch, worker->task) % SEEDED_DELAY_NS;
  unlock_and_rouse(scheduler);
  for (uint64_t until = delay_ns ? kpn1_port_now() + delay_ns : 0;
       until && kpn1_port_now() < until;)
    kpn1_port_yield();

  if (newcomer && !worker->is_caller) {
    fp_set_control(run->fp_control);
    fp_take_flags();
    kpn1_port_set_locale(run->locale);
  }
  uint64_t thread_time = watched ? kpn1_port_thread_time() : 0, start = kpn1_port_now();
  struct fired fired = {.result = kpn1_fire(run, slot, worker->task)};
  fired.fp_flags = fp_take_flags();
  fired.ended_at = kpn1_port_now();
  fired.ns = fired.ended_at - start - slot->waited_ns;
  bool is_long = fired.ns >= TIME_SLICE_NS;
  if (is_long && watched)
    fired.ns = min(fired.ns, kpn1_port_thread_time() - thread_time);
  if (slot->batch == FOOTPRINT_BATCH && worker->task + 1 == run->network->task_count &&
      run->batching.sent_bytes * slot->units_prepared > BATCH_CACHE_BYTES)
    fired.touched_bytes = kpn1_buffers_touched(run, slot);

  kpn1_lock(&scheduler->lock, worker->is_caller ? ROLE_CALLER : ROLE_HELPER);
  if (!scheduler->run) /* it was abandoned */
    return;
  if (is_long)
    scheduler->firings_to_watch = WATCHED_FIRINGS;
  finish(run, slot, worker->task, fired);
  if (run->traced)
    trace(run, worker, slot, start, fired);
}

/* Starts helpers, without the lock, if the caller is leaving a ready firing to nobody. */
static void recruit(struct scheduler *scheduler, struct run *run) {
  unsigned helpers = kpn1_workers_helpers();
  if (helpers + 1 >= run->workers || scheduler->idle_helpers || run->threads_failed ||
      oldest_ready(run, run->ring.task_count, false) == NO_TASK)
    return;
  uint64_t worth = kpn1_policy_helpers(&run->site, &run->entry, kpn1_port_now() - run->started_at);
  if (worth <= helpers)
    return;
  kpn1_unlock(&scheduler->lock);
  bool started = kpn1_workers_start(min(worth, run->workers - 1));
  kpn1_lock(&scheduler->lock, ROLE_CALLER);
  run->threads_failed = !started;
  if (started)
    kpn1_policy_excuse_start(&run->site);
}

static void serve_until_over(struct scheduler *scheduler, struct run *run) {
  struct worker worker = {.is_caller = true};
  while (!is_over(run)) {
    struct slot *slot = claim(run, &worker);
    if (slot) {
      recruit(scheduler, run);
      fire_unlocked(scheduler, &worker, slot);
    } else {
      /* It does not yield: on a busy machine that would give its time slice away. */
      scheduler->caller_idle = worker.lane.stalled = true;
      wait_unlocked(scheduler, ROLE_CALLER,
                    (struct patience){scheduler->spin_ns, PORT_FOREVER, false});
      scheduler->caller_idle = false;
    }
  }
  scheduler->run = NULL;
}

void kpn1_schedule(struct run *run) {
  struct scheduler *scheduler = &kpn1_scheduler;
  kpn1_lock(&scheduler->lock, ROLE_CALLER);
  scheduler->run = run;
  scheduler->generation++;
  scheduler->spin_ns = run->workers > kpn1_settings()->cores ? CROWDED_SPIN_NS : SPIN_NS;
  serve_until_over(scheduler, run);
  kpn1_unlock(&scheduler->lock);
  report(run, kpn1_port_now());
}

/* The caller may have been half way through an update, so this relies on nothing in the ring. */
void kpn1_abandon(struct run *run) {
  struct scheduler *scheduler = &kpn1_scheduler;
  kpn1_lock_recover(&scheduler->lock);
  scheduler->run = NULL;
  scheduler->caller_idle = false;
  atomic_store_explicit(&run->wavefront.abandoned, true, memory_order_relaxed);
  while (scheduler->firing_helpers)
    wait_unlocked(scheduler, ROLE_CALLER, (struct patience){.sleep_ns = ABANDON_POLL_NS});
  kpn1_unlock(&scheduler->lock);
  kpn1_streams_unlock(run->network, run->caller_task);
}

void kpn1_help(void) {
  struct scheduler *scheduler = &kpn1_scheduler;
  struct worker worker = {.is_caller = false};
  kpn1_lock(&scheduler->lock, ROLE_HELPER);
  for (bool needed = true; !scheduler->dismissed;) {
    struct slot *slot = scheduler->run ? claim(scheduler->run, &worker) : NULL;
    if (slot) {
      scheduler->firing_helpers++;
      fire_unlocked(scheduler, &worker, slot);
      scheduler->firing_helpers--;
      needed = true;
    } else if (needed) {
      worker.lane.stalled = true;
      scheduler->idle_helpers++;
      needed = wait_unlocked(scheduler, ROLE_HELPER,
                             (struct patience){scheduler->spin_ns, HELPER_LINGER_NS, true});
      scheduler->idle_helpers--;
      needed |= scheduler->run != NULL; /* one firing can outlast a helper's patience */
    } else {
      break;
    }
  }
  unlock_and_rouse(scheduler);
  kpn1_port_set_locale(NULL);
}

void kpn1_dismiss_helpers(bool dismissed) {
  kpn1_lock(&kpn1_scheduler.lock, ROLE_CALLER);
  kpn1_scheduler.dismissed = dismissed;
  kpn1_unlock(&kpn1_scheduler.lock);
  if (dismissed)
    kpn1_event_broadcast(&kpn1_scheduler.for_helpers);
}

void kpn1_forget_helpers(void) { memset(&kpn1_scheduler, 0, sizeof kpn1_scheduler); }
