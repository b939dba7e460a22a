/* The static runtime's entry points. It has no clock, so only counts decide whether a loop enters.
 */
#include "run.h"

/* A run is at least this many batches for each core, if the loop's count allows. */
enum { LEAST_BATCHES = 16, MOST_FUEL = 1 << 20 };

static const struct kpn_mapping *mapping_of(const struct kpn_site *site) {
  return (const struct kpn_mapping *)(site + 1);
}

kpn_word kpn1_static_ask(struct kpn_site *site, struct kpn_gate *gate, kpn_word remaining) {
  kpn_word *state = gate->state;
  if (remaining <= mapping_of(site)->least_units)
    return KPN_UNKNOWN;
  if (!state[BEGUN]) {
    state[BEGUN] = state[BACK_OFF] = 1;
    state[OWED] = 0;
  }
  kpn_word fuel = state[OWED];
  /* Unless a run reports progress, the guard failed or the run was declined. */
  state[OWED] = fuel ? 0 : state[BACK_OFF];
  state[BACK_OFF] = (state[BACK_OFF] + fuel) % MOST_FUEL | 1;
  return fuel;
}

static bool prepare(struct run *run, struct kpn_network *network) {
  const struct kpn_mapping *mapping = run->mapping = mapping_of(network->site);
  kpn_word units = network->limit / (LEAST_BATCHES * mapping->cores) + 1;
  run->network = network;
  run->batch_units = units < mapping->batch_units ? units : mapping->batch_units;
  run->flags = run->issued = run->in_flight = run->committed = run->outcome = 0;
  run->is_exhausted = false;
  run->failed = 0;
  atomic_init(&run->over.value, 0);
  const struct kpn_task *task = network->tasks;
  for (kpn_word left = network->task_count; left--; task++)
    run->flags |= task->flags;
  if (!network->limit || !(run->in_turn || IF_HOSTED(kpn1_static_admit(run), true)) ||
      !kpn1_static_lay_out(run))
    return false;
  for (struct core *core = run->cores; core != run->cores + mapping->cores; core++) {
    atomic_init(&core->next.value, FIRST_POSITION);
    atomic_init(&core->failed, 0);
    core->fp_flags = 0;
  }
  IF_SHARED(run, kpn1_static_note_run(run));
  return true;
}

static bool work(struct run *run) {
  if (!run->in_turn)
    return kpn_port_run(run->mapping->cores, kpn1_static_work, run);
  kpn1_static_work(run, 0);
  return true;
}

/* Unless it goes `in_turn`, the run has reserved its cores. */
static kpn_word try_run(struct kpn_network *network, bool in_turn) {
  struct run run;
  run.in_turn = in_turn;
  run.effects.error_nest = 0;
  run.effects.error = *kpn_port_errno();
  run.effects.fp_flags = kpn_port_swap_fp_flags(0);
  if (prepare(&run, network) && work(&run)) {
    if (run.committed > 1) {
      network->gate->state[OWED] = 0;
      network->gate->state[BACK_OFF] = 1;
    }
    if (run.failed)
      code_of(&run)->roll_back(&run, run.failed);
    kpn1_close_copies(network, run.placements);
    for (kpn_word core = run.mapping->cores; core--;)
      run.effects.fp_flags |= run.cores[core].fp_flags;
    IF_HOSTED(kpn1_static_record_run(&run), (void)0);
  }
  kpn_port_swap_fp_flags(run.effects.fp_flags);
  *kpn_port_errno() = run.effects.error;
  if (!in_turn && !network->pending)
    kpn_port_leave();
  return run.outcome;
}

kpn_word kpn1_static_run(struct kpn_network *network) {
  network->pending = 0;
  return kpn_port_enter(mapping_of(network->site)->cores) ? try_run(network, false) : KPN_PAUSED;
}

/* A run that has begun ends at an exit, so one that pauses was declined. */
kpn_word kpn1_static_run_alone(struct kpn_network *network) {
  const struct kpn_mapping *mapping = mapping_of(network->site);
  kpn_word limit = network->limit, outcome;
  network->pending = 0;
  if (kpn_port_enter(mapping->cores)) {
    if (limit <= mapping->least_units)
      kpn_port_leave();
    else if ((outcome = try_run(network, false)) != KPN_PAUSED)
      return outcome;
  }
  network->limit = limit;
  return try_run(network, true);
}

#if !__STDC_HOSTED__
/* Nothing can tell whether a read would block, so the network drains first. */
kpn_word kpn1_may_read(struct kpn_network *network, struct kpn_stream *stream, kpn_word bytes) {
  (void)network, (void)bytes;
  return stream->credit = 0;
}
#endif
