/* What each core does in a run. mapping.h has the order of the firings.
 *
 * The schedule never stops by itself. Before the first batch and after the last it carries empty
 * ones, which nobody fires, until the core of task 0 has committed the last real one. */
#include "run.h"

/* `step` is modulo the period, and from one period on, so that no lag makes it negative. */
static bool follow(struct run *run, const struct kpn_placing *placing, kpn_word step,
                   uint32_t position, unsigned core) {
  const kpn_word *tables = table_at(run->mapping, 0);
  const struct kpn_wait *wait = (const struct kpn_wait *)(tables + placing->waits);
  for (kpn_word left = placing->wait_count; left--; wait++) {
    struct core *other = &run->cores[tables[wait->start + (step - wait->lag) % wait->length]];
    if (!await(&other->next, position - wait->back, &run->over, core))
      return false;
  }
  return true;
}

static inline __attribute__((always_inline)) bool is_undone(const struct run *run,
                                                            const struct slot *slot) {
  return run->flags & KPN_TASK_MAY_FAIL && code_of(run)->is_undone(run, slot);
}

/* False if the run is over. */
static bool commit(struct run *run, struct slot *slot) {
  if (!slot->payload.firing.units)
    return true;
  if (is_undone(run, slot)) {
    run->failed = slot;
    run->outcome = KPN_PAUSED;
    return false;
  }
  run->committed++;
  run->outcome = slot->outcome;
  kpn1_static_commit_batch(run, slot);
  return --run->in_flight || !run->is_exhausted;
}

static void issue(struct run *run, struct slot *slot, uint32_t position) {
  struct kpn_firing *firing = &slot->payload.firing;
  kpn_word limit = run->network->limit, units = run->is_exhausted ? 0 : run->batch_units;
  if (units && limit != KPN_UNKNOWN && limit - run->issued <= units) {
    units = limit - run->issued;
    run->is_exhausted = true;
  }
  firing->from = firing->first = run->issued;
  firing->to = run->issued += firing->units = units;
  if (!units)
    return;
  run->in_flight++;
  slot->begun_at = position;
  slot->outcome = KPN_PAUSED;
  atomic_store_explicit(&slot->reached.value, 0, memory_order_relaxed);
  kpn1_static_begin_batch(run, slot);
}

/* False if the run is over. */
static bool fire(struct run *run, struct worker *worker, kpn_word number, kpn_word batch,
                 struct slot *slot, bool is_plain) {
  struct kpn_network *network = run->network;
  const struct kpn_task *task = &network->tasks[number];
  kpn_word result = KPN_FAILED;
  /* A batch that could not be undone fails before it has done anything. */
  if (number || !(run->flags & KPN_TASK_MAY_FAIL) ||
      IF_HOSTED(kpn1_streams_mark(network, marks_of(run, slot), NULL), true)) {
    IF_SHARED(run, kpn1_static_note_firing(worker->core));
    if (!is_plain)
      kpn1_begin_firing(network, run->placements, &slot->payload, number);
    IF_SHARED(run, kpn1_streams_lock(network, number));
    result = KPN_PAUSED;
    if (!(task->flags & KPN_TASK_WAVEFRONT))
      result = task->fire(network->frame, &slot->payload.firing);
    else if (!code_of(run)->fire_tiles(run, worker, batch, task))
      return false;
    IF_SHARED(run, kpn1_streams_unlock(network, number));
    if (!is_plain) {
      kpn1_end_firing(network, &slot->payload, number);
      if (run->buffer_flags & KPN_BUFFER_LINES)
        code_of(run)->share_lines(network, run->placements, &slot->payload.firing, number);
    }
    IF_SHARED(run, kpn1_static_record_firing(worker->core, number, &slot->payload.firing, result));
  }
  if (run->flags & KPN_TASK_MAY_FAIL)
    code_of(run)->end_firing(run, slot, task, worker->core, result);
  if (!number && result && result != KPN_FAILED &&
      (!(task->flags & KPN_TASK_STRIPS) || run->is_exhausted)) {
    slot->outcome = result;
    run->is_exhausted = true;
  }
  return true;
}

/* Returns when the run is over, or at once if the core has no task. */
static void take_turns(struct run *run, unsigned core) {
  const struct kpn_mapping *mapping = run->mapping;
  const kpn_word own = run->in_turn ? 0 : (kpn_word)1 << core % 32;
  struct worker worker = {core, 1};
  uint32_t position = FIRST_POSITION;
  for (kpn_word step = mapping->period, turns = 1; turns;) {
    const struct kpn_placing *placing = mapping->tasks;
    struct slot *slot = 0; /* set while tasks continue each other */
    turns = 0;
    for (kpn_word task = 0; task < run->network->task_count; task++, placing++, position++) {
      if (placing->absent & own)
        continue;
      turns++;
      kpn_word batch = step - placing->lag;
      if (!slot && own && table_at(mapping, placing->start)[batch % placing->length] != core)
        continue;
      if (own && !follow(run, placing, step, position, core))
        return;
      if (slot) {
        if (slot->payload.firing.units)
          run->network->tasks[task].fire(run->network->frame, &slot->payload.firing);
      } else {
        slot = slot_at(run, batch);
        if (task == 0) {
          if (!commit(run, slot_at(run, batch - mapping->window)))
            return;
          issue(run, slot, position);
        }
        if (slot->payload.firing.units && !is_undone(run, slot) &&
            !fire(run, &worker, task, batch, slot, placing->flags & KPN_PLACING_PLAIN))
          return;
      }
      if (!(placing->flags & KPN_PLACING_UNAWAITED))
        publish(&run->cores[core].next, position + 1);
      /* The short cut matters to tiny batches. It keeps none of the records that a system wants. */
      if (__STDC_HOSTED__ || !(placing->flags & KPN_PLACING_CONTINUED))
        slot = 0;
    }
    if (++step == 2 * mapping->period)
      step = mapping->period;
  }
}

void kpn1_static_work(void *argument, unsigned core) {
  struct run *run = argument;
  take_turns(run, core);
  run->cores[core].fp_flags |= kpn_port_swap_fp_flags(0);
  if (run->in_turn || core == *table_at(run->mapping, run->mapping->tasks->start))
    publish(&run->over, 1);
  else if (core == 0) /* a port may end the other jobs once this one returns */
    await(&run->over, 0, &run->over, 0);
}
