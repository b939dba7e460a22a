/* Shares the workers among the runs in progress. A run's workers are its caller and the helpers.
 *
 * A worker takes the lock once per firing, to finish one and claim the next. That lock is also what
 * orders the tasks' own memory accesses. Helpers reach a run only under the lock or during a
 * firing, so a caller never waits for a helper that has no firing. A caller fires only its own run,
 * so none waits for another either. */
#include "fpenv.h"
#include "run.h"
#include "settings.h"
#include "sync.h"
#include <string.h>

enum {
  SPIN_NS = MICROSECONDS(250), /* longer than a batch, so a steady run makes no system calls */
  SHORTEST_SPIN_NS = MICROSECONDS(2),
  HELPER_LINGER_NS = MILLISECONDS(100), /* then it ends, and so cannot keep the process alive */
  ABANDON_POLL_NS = MICROSECONDS(100),
  TIME_SLICE_NS = MILLISECONDS(1), /* a firing this long may have lost its core for a while */
  WATCHED_FIRINGS = 1024,          /* after one, so many are timed by their threads' own clocks */
  SEEDED_DELAY_NS = MICROSECONDS(30),
  FOOTPRINT_BATCH = 32, /* by now, batches have reached their size */
};

/* Each waiter has an event of its own, so that rousing one leaves the others off the lock. */
struct scheduler {
  _Alignas(CACHE_LINE) struct lock lock;
  struct run *newest;  /* null between runs */
  uint64_t generation; /* counts runs */
  unsigned firings_to_watch;
  bool dismissed;
  uint8_t idle_count, idle[MAX_WORKERS]; /* helpers; the last is the likeliest still to spin */
  struct caller {
    struct event event;
    _Alignas(CACHE_LINE) _Atomic kpn_word thread; /* or 0 */
    _Atomic bool is_scheduling;
    _Atomic bool is_careful; /* it takes no signal while it has the lock */
    uint64_t signal_mask;
    bool has_blocked;
  } callers[SEATS];
  _Atomic bool has_several_callers; /* threads of the program have met here */
  struct event for_helper[MAX_WORKERS - 1];
} kpn1_scheduler;

static uint64_t longest_spin_ns(void) {
  const struct settings *settings = kpn1_settings();
  return settings->workers > settings->cores ? SHORTEST_SPIN_NS : SPIN_NS;
}

/* ---- The lock and signal handlers ----
 *
 * A handler may keep a caller for as long as it likes, and may be waiting for another thread of the
 * program. So before two such threads share the lock, both block signals while they hold it. */

#define LOAD(word) atomic_load_explicit(&(word), memory_order_relaxed)
#define STORE(word, value) atomic_store_explicit(&(word), value, memory_order_relaxed)

bool kpn1_may_schedule(void) {
  struct scheduler *scheduler = &kpn1_scheduler;
  kpn_word self = kpn1_port_self();
  for (struct caller *other = scheduler->callers; other < scheduler->callers + SEATS; other++) {
    kpn_word thread = LOAD(other->thread);
    if (thread == self && LOAD(other->is_scheduling))
      return false;
    if (thread && thread != self && !kpn1_workers_is_helper()) {
      STORE(scheduler->has_several_callers, true);
      if (!LOAD(other->is_careful))
        return false;
    }
  }
  return true;
}

void kpn1_announce_caller(const struct run *run) {
  struct caller *caller = &kpn1_scheduler.callers[run->seat];
  STORE(caller->is_careful, LOAD(kpn1_scheduler.has_several_callers));
  STORE(caller->thread, kpn1_port_self());
}

static enum role role_of(const struct run *own) { return own ? ROLE_CALLER + own->seat : ROLE_ANY; }

static void begin_scheduling(struct scheduler *scheduler, struct caller *caller) {
  if ((caller->has_blocked = LOAD(scheduler->has_several_callers))) {
    STORE(caller->is_careful, true);
    caller->signal_mask = kpn1_port_block_signals();
  }
  STORE(caller->is_scheduling, true);
  atomic_signal_fence(memory_order_seq_cst);
}

static void end_scheduling(struct caller *caller) {
  atomic_signal_fence(memory_order_seq_cst);
  STORE(caller->is_scheduling, false);
  if (caller->has_blocked)
    kpn1_port_restore_signals(caller->signal_mask);
}

/* `own` is the run whose caller this is, or null for a helper. */
static void lock(struct scheduler *scheduler, const struct run *own) {
  if (own)
    begin_scheduling(scheduler, &scheduler->callers[own->seat]);
  kpn1_lock(&scheduler->lock, role_of(own));
}

/* ---- From here on, functions hold the lock except where they say otherwise ---- */

/* Another loop may enter if the runs leave workers idle, as a serial task that limits one does. */
static void count_needs(const struct scheduler *scheduler) {
  unsigned needed = 0;
  for (const struct run *run = scheduler->newest; run; run = run->older)
    needed += run->workers_needed;
  kpn1_set_crowded(needed >= kpn1_settings()->workers);
}

static void add_run(struct scheduler *scheduler, struct run *run) {
  run->older = scheduler->newest;
  run->generation = ++scheduler->generation;
  run->workers_needed = run->workers;
  atomic_signal_fence(memory_order_seq_cst);
  scheduler->newest = run;
  count_needs(scheduler);
  kpn1_port_note_run(true);
}

static void remove_run(struct scheduler *scheduler, const struct run *run) {
  struct run **link = &scheduler->newest;
  while (*link && *link != run)
    link = &(*link)->older;
  if (*link)
    *link = run->older;
  count_needs(scheduler);
  kpn1_port_note_run(scheduler->newest);
}

/* A run that has all its workers leaves the other helpers alone. */
static bool takes_helper(const struct run *run) { return run->firing_helpers + 1 < run->workers; }

static void end_idling(struct scheduler *scheduler, unsigned helper) {
  uint8_t *own = memchr(scheduler->idle, helper, scheduler->idle_count);
  if (own)
    memmove(own, own + 1, scheduler->idle + --scheduler->idle_count - own);
}

static struct event *choose_sleeper(struct scheduler *scheduler) {
  for (struct run *run = scheduler->newest; run; run = run->older) {
    if (run->is_caller_idle && (is_over(run) || kpn1_has_firing(run, CALLER))) {
      run->is_caller_idle = false;
      return &scheduler->callers[run->seat].event;
    }
  }
  for (struct run *run = scheduler->newest; run && scheduler->idle_count; run = run->older) {
    if (!takes_helper(run) || (!run->allocates && !kpn1_has_firing(run, FIRST_HELPER)))
      continue;
    for (unsigned place = scheduler->idle_count; place--;) {
      unsigned helper = scheduler->idle[place];
      if (!run->allocates || kpn1_has_firing(run, FIRST_HELPER + helper)) {
        end_idling(scheduler, helper);
        return &scheduler->for_helper[helper];
      }
    }
  }
  return NULL;
}

/* Rouses one idle worker if there is something for it; that one rouses the next. */
static void unlock_and_rouse(struct scheduler *scheduler, const struct run *own) {
  struct event *event = choose_sleeper(scheduler);
  kpn1_unlock(&scheduler->lock);
  if (event)
    kpn1_event_signal(event);
  if (own)
    end_scheduling(&scheduler->callers[own->seat]);
}

static bool wait_unlocked(struct scheduler *scheduler, struct event *event, const struct run *own,
                          struct patience patience) {
  uint32_t seen = event_count(event);
  unlock_and_rouse(scheduler, own);
  bool roused = kpn1_event_wait(event, seen, patience);
  lock(scheduler, own);
  return roused;
}

/* The slot may be free by now, but nobody can take it while the lock is held. */
static void trace(const struct run *run, struct worker *worker, const struct slot *slot,
                  uint64_t start, struct fired fired) {
  kpn1_trace_firing(&worker->lane, (struct traced_firing){
                                       .task = worker->task,
                                       .units = units_done(run, slot),
                                       .batch = worker->batch,
                                       .started_at = start,
                                       .ended_at = fired.ended_at,
                                       .waited_ns = slot->waited_ns,
                                       .busy_ns = fired.ns,
                                   });
}

static void fire_unlocked(struct scheduler *scheduler, struct run *run, struct worker *worker,
                          struct slot *slot) {
  bool newcomer = worker->generation != run->generation;
  worker->generation = run->generation;
  /* Waiting for a core is not work, but waiting for input or output is. */
  bool watched = scheduler->firings_to_watch && !has_flag(run, worker->task, KPN_TASK_CALLER);
  scheduler->firings_to_watch -= watched;
  uint64_t delay_ns =
      batching_chance(&run->batching, worker->batch, worker->task) % SEEDED_DELAY_NS;
  const struct run *own = worker->number == CALLER ? run : NULL;
  unlock_and_rouse(scheduler, own);
  for (uint64_t until = delay_ns ? kpn1_port_now() + delay_ns : 0;
       until && kpn1_port_now() < until;)
    kpn1_port_yield();

  if (!own && newcomer) {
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
      run->batching.sent_bytes * slot->payload.units_prepared > BATCH_CACHE_BYTES)
    fired.touched_bytes = kpn1_buffers_touched(run, slot);

  lock(scheduler, own);
  if (run->is_abandoned)
    return;
  if (is_long)
    scheduler->firings_to_watch = WATCHED_FIRINGS;
  unsigned needed = run->workers_needed;
  kpn1_finish_firing(run, slot, worker->task, fired);
  if (needed != run->workers_needed)
    count_needs(scheduler);
  if (run->traced)
    trace(run, worker, slot, start, fired);
}

/* ---- A caller ---- */

/* Starts helpers, without the lock, if the caller is leaving a ready firing to nobody. */
static void recruit(struct scheduler *scheduler, struct run *run) {
  unsigned helpers = kpn1_workers_helpers();
  if (helpers + 1 >= run->workers || scheduler->idle_count || run->threads_failed ||
      !kpn1_has_firing(run, FIRST_HELPER + helpers))
    return;
  uint64_t work_ns = max(kpn1_port_now() - run->started_at, run->busy_ns);
  uint64_t worth = kpn1_policy_helpers(&run->site, &run->entry, work_ns);
  if (worth <= helpers || !kpn1_token_take(role_of(run)))
    return;
  unlock_and_rouse(scheduler, run);
  bool started = kpn1_workers_start(min(worth, run->workers - 1));
  kpn1_token_return();
  lock(scheduler, run);
  run->threads_failed = !started;
  if (started)
    kpn1_policy_excuse_start(&run->site);
}

void kpn1_schedule(struct run *run) {
  struct scheduler *scheduler = &kpn1_scheduler;
  struct worker worker = {.number = CALLER};
  lock(scheduler, run);
  add_run(scheduler, run);
  while (!is_over(run)) {
    struct slot *slot = kpn1_claim_firing(run, &worker);
    if (slot) {
      recruit(scheduler, run);
      fire_unlocked(scheduler, run, &worker, slot);
    } else {
      /* It does not yield: on a busy machine that would give its time slice away. */
      run->is_caller_idle = worker.lane.stalled = true;
      wait_unlocked(scheduler, &scheduler->callers[run->seat].event, run,
                    (struct patience){longest_spin_ns(), PORT_FOREVER, false});
      run->is_caller_idle = false;
    }
  }
  remove_run(scheduler, run);
  unlock_and_rouse(scheduler, run);
  STORE(scheduler->callers[run->seat].thread, 0);
  kpn1_report(run, kpn1_port_now());
}

/* The caller may have been half way through an update, so this relies on nothing in the ring. */
void kpn1_abandon(struct run *run) {
  struct scheduler *scheduler = &kpn1_scheduler;
  begin_scheduling(scheduler, &scheduler->callers[run->seat]);
  kpn1_token_recover(role_of(run));
  kpn1_lock_recover(&scheduler->lock, role_of(run));
  remove_run(scheduler, run);
  run->is_abandoned = true;
  atomic_store_explicit(&run->wavefront.abandoned, true, memory_order_relaxed);
  /* It may have chosen any worker, and not roused it. */
  for (unsigned seat = 0; seat < SEATS; seat++)
    kpn1_event_signal(&scheduler->callers[seat].event);
  while (run->firing_helpers)
    wait_unlocked(scheduler, &scheduler->callers[run->seat].event, run,
                  (struct patience){.sleep_ns = ABANDON_POLL_NS});
  unlock_and_rouse(scheduler, run);
  STORE(scheduler->callers[run->seat].thread, 0);
  kpn1_streams_unlock(run->network, run->caller_task);
}

/* ---- A helper ---- */

static bool try_firing(struct scheduler *scheduler, struct run *run, struct worker *worker) {
  struct slot *slot = takes_helper(run) ? kpn1_claim_firing(run, worker) : NULL;
  if (!slot)
    return false;
  run->firing_helpers++;
  fire_unlocked(scheduler, run, worker, slot);
  run->firing_helpers--;
  return true;
}

/* It keeps to its run. Otherwise the newest comes first, as an older one may be waiting for it. */
static bool fire_any(struct scheduler *scheduler, struct worker *worker) {
  for (int pass = 0; pass < 2; pass++)
    for (struct run *run = scheduler->newest; run; run = run->older)
      if ((run->generation != worker->generation) == pass && try_firing(scheduler, run, worker))
        return true;
  return false;
}

/* Spinning that keeps coming to nothing gets shorter. False if no run has come for a long time. */
static bool idle(struct scheduler *scheduler, unsigned helper, uint64_t *spin_ns) {
  scheduler->idle[scheduler->idle_count++] = helper;
  if (scheduler->newest && scheduler->newest->site.blocks)
    *spin_ns = SHORTEST_SPIN_NS;
  uint64_t start = kpn1_port_now();
  bool roused = wait_unlocked(scheduler, &scheduler->for_helper[helper], NULL,
                              (struct patience){*spin_ns, HELPER_LINGER_NS, true});
  bool was_long = kpn1_port_now() - start > SPIN_NS;
  *spin_ns = was_long ? max(*spin_ns / 2, SHORTEST_SPIN_NS) : longest_spin_ns();
  end_idling(scheduler, helper);
  return roused || scheduler->newest; /* one firing can outlast a helper's patience */
}

void kpn1_help(unsigned helper) {
  struct scheduler *scheduler = &kpn1_scheduler;
  struct worker worker = {.number = FIRST_HELPER + helper};
  uint64_t spin_ns = longest_spin_ns();
  lock(scheduler, NULL);
  for (bool needed = true; needed && !scheduler->dismissed;) {
    if (!fire_any(scheduler, &worker)) {
      worker.lane.stalled = true;
      needed = idle(scheduler, helper, &spin_ns);
    }
  }
  unlock_and_rouse(scheduler, NULL);
  kpn1_port_set_locale(NULL);
}

void kpn1_dismiss_helpers(bool dismissed) {
  struct scheduler *scheduler = &kpn1_scheduler;
  lock(scheduler, NULL);
  scheduler->dismissed = dismissed;
  kpn1_unlock(&scheduler->lock);
  for (unsigned helper = 0; dismissed && helper + 1 < kpn1_settings()->workers; helper++)
    kpn1_event_signal(&scheduler->for_helper[helper]);
}

void kpn1_forget_helpers(void) { memset(&kpn1_scheduler, 0, sizeof kpn1_scheduler); }
