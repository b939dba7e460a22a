/* What each core does in a run. mapping.h has the order of the firings.
 *
 * The schedule never stops by itself. Before the first batch and after the last it carries empty
 * ones, which nobody fires, until the core of task 0 has committed the last real one. */
#include "run.h"

static unsigned core_of(const struct run *run, kpn_word task, kpn_word batch) {
  const struct kpn_placing *placing = &run->mapping->tasks[task];
  return run->in_turn ? 0 : table_at(run->mapping, placing->start)[batch % placing->length];
}

/* Waits for the firing of `task` on the batch that is `back` before the worker's. */
static bool follow(const struct worker *worker, kpn_word task, kpn_word back) {
  struct run *run = worker->run;
  const struct kpn_mapping *mapping = run->mapping;
  kpn_word steps = back + mapping->tasks[worker->task].lag - mapping->tasks[task].lag;
  uint32_t position = worker->position - steps * run->network->task_count + task - worker->task;
  struct core *core = &run->cores[core_of(run, task, batch_of(worker) - back)];
  return await(&core->next, position, &run->over, worker->core);
}

static bool is_undone(const struct run *run, const struct slot *slot) {
  for (kpn_word i = 0; run->flags & KPN_TASK_MAY_FAIL && i < run->mapping->cores; i++) {
    uint32_t failed = atomic_load_explicit(&run->cores[i].failed, memory_order_relaxed);
    if (failed && !is_after(failed, 2 * slot->begun_at + 1))
      return true;
  }
  return false;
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

static void issue(const struct worker *worker, struct slot *slot) {
  struct run *run = worker->run;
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
  slot->begun_at = worker->position;
  slot->outcome = KPN_PAUSED;
  atomic_store_explicit(&slot->reached.value, 0, memory_order_relaxed);
  kpn1_static_begin_batch(run, slot);
}

static bool fire(struct worker *worker, struct slot *slot) {
  struct run *run = worker->run;
  struct kpn_network *network = run->network;
  const struct kpn_task *task = &network->tasks[worker->task];
  bool is_plain = run->mapping->tasks[worker->task].flags & KPN_PLACING_PLAIN;
  kpn_word result = KPN_FAILED;
  /* A batch that could not be undone fails before it has done anything. */
  if (worker->task || !(run->flags & KPN_TASK_MAY_FAIL) ||
      IF_HOSTED(kpn1_streams_mark(network, marks_of(run, slot), NULL), true)) {
    IF_SHARED(run, kpn1_static_note_firing(worker->core));
    if (!is_plain)
      kpn1_begin_firing(network, run->placements, &slot->payload, worker->task);
    IF_SHARED(run, kpn1_streams_lock(network, worker->task));
    result = KPN_PAUSED;
    if (!(task->flags & KPN_TASK_WAVEFRONT))
      result = task->fire(network->frame, &slot->payload.firing);
    else if (!code_of(run)->fire_tiles(worker, slot, task))
      return false;
    IF_SHARED(run, kpn1_streams_unlock(network, worker->task));
    if (run->flags & KPN_TASK_MAY_FAIL)
      *(task->passes ? &run->cores[worker->core].fp_flags : &slot->payload.fp_flags) |=
          kpn_port_swap_fp_flags(0);
    if (!is_plain)
      kpn1_end_firing(network, &slot->payload, worker->task);
    if (run->buffer_flags & KPN_BUFFER_LINES)
      code_of(run)->share_lines(network, run->placements, &slot->payload.firing, worker->task);
    IF_SHARED(run,
              kpn1_static_record_firing(worker->core, worker->task, &slot->payload.firing, result));
  }
  if (result == KPN_FAILED) {
    atomic_store_explicit(&run->cores[worker->core].failed, 2 * slot->begun_at + 1,
                          memory_order_relaxed);
  } else if (result && !worker->task && (!(task->flags & KPN_TASK_STRIPS) || run->is_exhausted)) {
    slot->outcome = result;
    run->is_exhausted = true;
  }
  return true;
}

/* False if the run is over. */
static bool take_turn(struct worker *worker) {
  struct run *run = worker->run;
  const struct kpn_mapping *mapping = run->mapping;
  const struct kpn_placing *placing = &mapping->tasks[worker->task];
  kpn_word window = mapping->window, batch = batch_of(worker);
  struct slot *slot = slot_at(run, batch);
  const struct kpn_wait *wait = (const struct kpn_wait *)table_at(mapping, placing->waits);
  for (kpn_word left = placing->wait_count; left--; wait++) {
    /* Each core keeps its own order, and older batches have left the ring. */
    kpn_word end = wait->distance + mapping->tasks[wait->task].length;
    for (kpn_word back = wait->distance; back < end && back <= window; back++)
      if (!follow(worker, wait->task, back))
        return false;
  }
  if (worker->task == 0) {
    if (!commit(run, slot_at(run, batch - window)))
      return false;
    issue(worker, slot);
  }
  if (slot->payload.firing.units && !is_undone(run, slot) && !fire(worker, slot))
    return false;
  if (!(placing->flags & KPN_PLACING_UNAWAITED))
    publish(&run->cores[worker->core].next, worker->position + 1);
  return true;
}

/* False if the run is over, or if the core has no task at all. */
static bool take_step(struct worker *worker) {
  const struct run *run = worker->run;
  const struct kpn_placing *placing = run->mapping->tasks;
  kpn_word own = run->in_turn ? 0 : (kpn_word)1 << worker->core % 32;
  bool has_task = false;
  for (kpn_word task = 0; task < run->network->task_count; task++, worker->position++) {
    if (placing++->absent & own)
      continue;
    has_task = true;
    worker->task = task;
    if (core_of(run, task, batch_of(worker)) == worker->core && !take_turn(worker))
      return false;
  }
  return has_task;
}

void kpn1_static_work(void *argument, unsigned core) {
  struct run *run = argument;
  struct worker worker = {run, core, 0, 0, FIRST_POSITION, 1};
  while (take_step(&worker))
    worker.step = (worker.step + 1) % run->mapping->period;
  run->cores[core].fp_flags |= kpn_port_swap_fp_flags(0);
  if (core == core_of(run, 0, 0))
    publish(&run->over, 1);
  else if (core == 0) /* a port may end the other jobs once this one returns */
    await(&run->over, 0, &run->over, 0);
}
