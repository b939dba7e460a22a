/* A run from start to finish. */
#include "run.h"
#include "exposure.h"
#include "fpenv.h"
#include "records.h"
#include "settings.h"
#include "sync.h"
#include "trace.h"
#include <errno.h>

static void survey(struct run *run, unsigned workers) {
  const struct kpn_network *network = run->network;
  bool replicable = false;
  run->heap.last_varied = run->drawing_task = NO_TASK;
  for (kpn_word task = 0; task < network->task_count; task++) {
    kpn_word flags = network->tasks[task].flags;
    run->may_fail |= (flags & KPN_TASK_MAY_FAIL) != 0;
    run->in_strips |= (flags & KPN_TASK_STRIPS) != 0;
    run->has_claims |= (flags & KPN_TASK_FOLLOWS_CLAIMS) != 0;
    run->in_steps |= (flags & KPN_TASK_FOLLOWS_STEPS) != 0;
    run->has_caller_tasks |= (flags & KPN_TASK_CALLER) != 0;
    run->allocates |= (flags & KPN_TASK_ALLOCATES) != 0;
    run->heap.passes_varied |= (flags & KPN_TASK_PASSES_VARIED) != 0;
    if (flags & KPN_TASK_SIZES_VARY)
      run->heap.last_varied = task;
    if (flags & KPN_TASK_DRAWS_AHEAD)
      run->drawing_task = task;
    run->batching.in_tiles |= (flags & KPN_TASK_WAVEFRONT) != 0;
    replicable |= task > 0 && !(flags & (KPN_TASK_SERIAL | KPN_TASK_CALLER));
  }
  run->workers = replicable ? workers : min(workers, network->task_count);

  for (kpn_word i = 0; i < network->buffer_count; i++) {
    const struct kpn_buffer *buffer = &network->buffers[i];
    run->copies_out += (buffer->flags & KPN_BUFFER_COPY_OUT) != 0;
    if (buffer->flags & KPN_BUFFER_SAVED)
      run->batching.saved_bytes = plus(run->batching.saved_bytes, buffer->bytes);
  }
}

static void plan_batches(struct run *run, kpn_word limit) {
  const struct site_record *site = &run->site;
  struct batching *batching = &run->batching;
  batching->workers = run->workers;
  batching->tasks = run->network->task_count;
  batching->limit = limit == KPN_UNKNOWN ? UINT64_MAX : limit;
  batching->expected =
      run->entry.remaining == KPN_UNKNOWN ? site->last_units : run->entry.remaining;
  batching->varied = site->flags & KPN_SITE_FORCED;
  batching->variation = site->runs;
  batching->seed = kpn1_settings()->seed;
  batching->unit_ps = site->probed ? site->round_ps : site->unit_ps;
  atomic_init(&run->wavefront.span, site->span);
  atomic_init(&run->wavefront.width, site->width);
  batching->blocks = site->blocks;
  batching->in_steps = run->in_steps;
  batching->least_units = batching->in_tiles ? 0 : run->network->least_units;
  batching->chunking = run->may_fail ? (struct chunking){0} : site->chunking;
}

/* The slots leave half to the heap if they can. */
static bool share_memory(struct run *run, uint64_t budget) {
  size_t bytes = run->allocates ? kpn1_lay_out(run, budget / 2) : 0;
  if (!bytes)
    bytes = kpn1_lay_out(run, budget);
  run->heap.budget = budget - bytes;
  return bytes;
}

/* Another thread's draws would be taken back too. */
static bool can_undo_draws(const struct run *run) {
  if (run->drawing_task == NO_TASK)
    return true;
  uint64_t threads = kpn1_port_threads();
  return threads <= 1 + kpn1_workers_helpers() &&
         kpn1_port_can_mark_generators(run->network->tasks[run->drawing_task].flags);
}

/* Returns null, or why the run is declined, which the next ask treats like a failed guard. */
static const char *prepare(struct run *run) {
  struct kpn_network *network = run->network;
  const struct settings *settings = kpn1_final_settings();
  run->fp_control = fp_control();
  if (settings->workers == 0)
    return "there is no second core";
  if (network->limit == 0)
    return "no iteration is left for the network";
  /* A trap would fire out of order, on the wrong thread, or in work that is to be undone. */
  if (fp_traps(run->fp_control))
    return "floating-point traps are enabled";
  if (!kpn1_port_can_protect())
    return "a signal handler could jump out of it";
  survey(run, settings->workers);
  /* A trace has room for one run at a time. A rollback restores whole spans, in whose gaps the
   * tasks of an outer run may be writing. */
  if (!run->is_first && (settings->trace || run->may_fail || !kpn1_may_schedule()))
    return "another network is running";
  run->started_at = run->reported_at = kpn1_port_now();
  load_records(&run->site, &run->entry, network->site, network->gate);
  size_t stack_bytes = kpn1_workers_adopt(run->is_first);
  if (!stack_bytes)
    return "another network is running";
  struct allowance allowance = kpn1_allowance(network, stack_bytes, kpn1_arena_bytes(run->seat));
  /* One worker cannot win, so whoever asks for one wants to see the network run. */
  run->judged = settings->workers > 1 && !(run->site.flags & KPN_SITE_FORCED);
  run->workers = min(run->workers, allowance.helpers + 1);
  plan_batches(run, allowance.units);
  if (!allowance.units)
    return "what it allocates might exceed the limit on the process's memory";
  if (!can_undo_draws(run))
    return "its random numbers could not be taken back";
  if (!kpn1_streams_open(network, run->may_fail))
    return "its input cannot be read ahead, as with a pipe without --read-ahead, or a stream has "
           "no "
           "descriptor";
  if (!kpn1_exposure_is_safe(network, kpn1_workers_helpers))
    return "its input or output may change memory that it uses";
  if (!share_memory(run, allowance.bytes))
    return "its buffers do not fit in KPN_MEMORY or --memory";
  kpn1_open_copies(network, run->placements);
  if (run->has_claims)
    run->claims->have_hulls_met = run->site.have_hulls_met;
  run->callers_time = network->stream_count ? kpn1_port_thread_time() : 0;
  run->locale = kpn1_port_locale();
  run->traced = settings->trace;
  if (run->traced)
    kpn1_trace_begin(network, run->started_at);
  kpn1_announce_caller(run);
  return NULL;
}

static void leave(struct kpn_network *network) { kpn1_seat_leave(network->state[NETWORK_SEAT]); }

static void roll_back(struct run *run) {
  kpn1_undo_batch(run->network, run->placements, &run->failed->payload, leave);
  if (run->failed->payload.tasks_fired > 0)
    kpn1_streams_rewind(run->network, run->failed->marks);
  if (run->failed->payload.tasks_fired > run->drawing_task)
    kpn1_port_rewind_generators(generators_of(run, run->failed),
                                run->network->tasks[run->drawing_task].flags);
}

static uint64_t serial_ns(const struct run *run) {
  uint64_t ns = 0;
  for (kpn_word task = 0; task < run->network->task_count; task++)
    ns += is_serial(run, task) ? run->loads[task].busy_ns : 0;
  return ns;
}

/* A firing that waits looks busy, but its thread's own clock stands still. */
static void watch_caller(const struct run *run, struct outcome *outcome) {
  uint64_t wall_ns = outcome->now - run->started_at;
  if (!run->network->stream_count || wall_ns < MILLISECONDS(4))
    return;
  bool waits = kpn1_port_thread_time() - run->callers_time < wall_ns / 4 * 3;
  outcome->caller = waits && has_flag(run, run->heaviest, KPN_TASK_CALLER) ? BLOCKED : COMPUTED;
}

static void remember(struct run *run) {
  struct outcome outcome = {
      .end = run->end, .now = kpn1_port_now(), .busy_ns = run->busy_ns, .rounds = run->rounds};
  /* Not the rounds begun: the batch may have failed before task 0 could count them. */
  if (run->failed)
    outcome.undone_rounds = run->failed->payload.firing.units;
  /* For the guard, copying out and rolling back. */
  uint64_t lost_ns = run->started_at - run->entry.since + outcome.now - run->reported_at;
  if (run->judged)
    kpn1_policy_account(&run->site, (struct progress){.wall_ns = lost_ns});
  watch_caller(run, &outcome);
  kpn1_policy_leave(&run->site, &run->entry, outcome);
  run->site.unit_ps = run->batching.unit_ps;
  run->site.have_hulls_met = run->has_claims && run->claims->have_hulls_met;
  run->site.span = atomic_load_explicit(&run->wavefront.span, memory_order_relaxed);
  run->site.width = atomic_load_explicit(&run->wavefront.width, memory_order_relaxed);
  run->site.chunking = kpn1_batching_next_chunking(&run->batching, run->busy_ns, serial_ns(run));
  run->site.last_units = run->end == RUN_EXIT || run->end == RUN_FAILED ? run->units : 0;
  store_entry(&run->entry, run->network->gate);
  /* Where threads meet, what one of them has learned is lost. */
  if (kpn1_token_take(ROLE_ANY)) {
    store_site(&run->site, run->network->site);
    kpn1_token_return();
  }
  struct totals *totals = totals_of(run->network->site);
  if (totals)
    kpn1_totals_add_run(totals, run, outcome.now);
  else if (kpn1_settings()->stats)
    kpn1_write_stats(run, outcome.now);
  if (run->traced)
    kpn1_trace_end((struct traced_run){
        .workers = kpn1_workers_helpers() + 1,
        .units = run->units,
        .iterations = run->network->state[NETWORK_ITERATIONS],
        .ended_at = outcome.now,
        .is_wavefront = run->batching.in_tiles,
        .span = run->site.span,
    });
}

static void on_run(void *run) { kpn1_schedule(run); }

/* A cancellation, or a jump from a signal handler, is about to unwind frames that helpers use. */
static void on_unwind(void *argument) {
  struct run *run = argument;
  kpn1_abandon(run);
  kpn1_buffers_close(run);
  kpn1_streams_close(run->network);
  fp_raise_flags(run->effects.fp_flags);
  errno = run->effects.error;
  leave(run->network);
}

static void execute(struct run *run) {
  run->effects.fp_flags = fp_take_flags();
  errno = run->effects.error; /* a task may read it through a pointer */
  kpn1_port_protect(on_run, on_unwind, run);
  if (run->failed)
    roll_back(run);
  kpn1_buffers_close(run);
  kpn1_streams_close(run->network);
  run->network->state[NETWORK_ITERATIONS] = run->in_strips ? run->rounds : run->units;
  remember(run);
  fp_raise_flags(run->effects.fp_flags);
}

kpn_word kpn1_run(struct kpn_network *network) {
  network->pending = network->state[NETWORK_ITERATIONS] = 0;
  if (kpn1_is_crowded() || !kpn1_token_take(ROLE_ANY)) {
    kpn1_totals_delay(network->site, network->gate, DELAY_NO_FREE_WORKER);
    return KPN_PAUSED;
  }
  struct run run = {
      .network = network, .caller_task = NO_TASK, .end = RUN_PAUSED, .effects.error = errno};
  network->state[NETWORK_SEAT] = run.seat = kpn1_seat_take(&run.is_first);
  const char *refusal = run.seat < SEATS ? prepare(&run) : "too many networks are running";
  kpn1_token_return();
  if (refusal)
    kpn1_refuse(network->site, refusal);
  else
    execute(&run);
  errno = run.effects.error;
  if (run.seat < SEATS && !network->pending)
    leave(network);
  return run.end == RUN_EXIT ? run.exit : KPN_PAUSED;
}
