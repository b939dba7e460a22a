/* What each core does in a run. mapping.h has the order of the firings.
 *
 * The schedule never stops by itself. Before the first batch and after the last it carries empty
 * ones, which nobody fires, until the core of task 0 has committed the last real one. */
#include "run.h"

enum { TILES_PER_CORE = 8 };

struct worker {
  struct run *run;
  unsigned core;
  kpn_word step, task;
  uint32_t position;
  kpn_word tile_width;
};

static unsigned core_of(const struct kpn_mapping *mapping, kpn_word task, kpn_word batch) {
  const struct kpn_placing *placing = &mapping->tasks[task];
  return ((const kpn_word *)mapping->tasks)[placing->start + batch % placing->length];
}

/* Modulo the period, and at least half of it. */
static kpn_word batch_of(const struct worker *worker) {
  const struct kpn_mapping *mapping = worker->run->mapping;
  return mapping->period + worker->step - mapping->tasks[worker->task].lag;
}

/* Waits for the firing of `task` on the batch that is `back` before the worker's. */
static bool follow(const struct worker *worker, kpn_word task, kpn_word back) {
  struct run *run = worker->run;
  const struct kpn_mapping *mapping = run->mapping;
  kpn_word steps = back + mapping->tasks[worker->task].lag - mapping->tasks[task].lag;
  uint32_t position = worker->position - steps * run->network->task_count + task - worker->task;
  struct core *core = &run->cores[core_of(mapping, task, batch_of(worker) - back)];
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
  if (!slot->firing.units)
    return true;
  if (is_undone(run, slot)) {
    run->failed = slot;
    run->outcome = KPN_PAUSED;
    return false;
  }
  run->committed++;
  run->outcome = slot->outcome;
  run->fp_flags |= slot->fp_flags;
  if (slot->error != KPN_ERRNO_UNSET)
    run->error = slot->error;
  kpn1_static_commit_buffers(run, slot);
  return --run->in_flight || !run->is_exhausted;
}

static void issue(const struct worker *worker, struct slot *slot) {
  struct run *run = worker->run;
  struct kpn_firing *firing = &slot->firing;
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
  slot->journalled = slot->tasks_fired = slot->outcome = slot->fp_flags = 0;
  slot->error = KPN_ERRNO_UNSET;
  atomic_store_explicit(&slot->reached.value, 0, memory_order_relaxed);
  kpn1_static_begin_batch(run, slot);
}

/* A wavefront's positions start above -2^30. The marks of those from 2^30 on are all the same. */
static uint32_t tile_mark(intptr_t position) {
  return position < (1 << 30) - 2 ? position + (1 << 30) : INT32_MAX - 1;
}

static bool fire_tiles(struct worker *worker, struct slot *slot, const struct kpn_task *task) {
  struct run *run = worker->run;
  struct kpn_firing *firing = &slot->firing;
  struct slot *before = slot_at(run, batch_of(worker) - 1);
  /* An empty tile finds the first position. */
  firing->from = firing->to = KPN_FIRST_POSITION;
  task->fire(run->network->frame, firing);
  for (kpn_word tiles = 0;; tiles++) {
    firing->from = firing->pending;
    kpn_word least = run->network->least_units;
    firing->to = firing->from + (worker->tile_width > least ? worker->tile_width : least);
    uint32_t mark = tile_mark(firing->to);
    if (firing->first && !await(&before->reached, mark, &run->over, worker->core))
      return false;
    if (firing->from == KPN_LAST_POSITION) {
      worker->tile_width = worker->tile_width * tiles / (TILES_PER_CORE * run->mapping->cores) + 1;
      publish(&slot->reached, INT32_MAX);
      return true;
    }
    task->fire(run->network->frame, firing);
    publish(&slot->reached, mark);
  }
}

static bool fire(struct worker *worker, struct slot *slot) {
  struct run *run = worker->run;
  struct kpn_network *network = run->network;
  const struct kpn_task *task = &network->tasks[worker->task];
  kpn_word result = KPN_FAILED;
  /* A batch that could not be undone fails before it has done anything. */
  if (worker->task || !(run->flags & KPN_TASK_MAY_FAIL) ||
      IF_HOSTED(kpn1_streams_mark(network, marks_of(run, slot), NULL), true)) {
    slot->tasks_fired = worker->task + 1;
    IF_HOSTED(kpn1_static_note_firing(worker->core), (void)0);
    kpn1_static_keep_state(run, slot, worker->task, BEFORE_FIRING);
    if (task->flags & KPN_TASK_SETS_ERRNO)
      *kpn_port_errno() = KPN_ERRNO_UNSET;
    IF_HOSTED(kpn1_streams_lock(network, worker->task), (void)0);
    result = KPN_PAUSED;
    if (!(task->flags & KPN_TASK_WAVEFRONT))
      result = task->fire(network->frame, &slot->firing);
    else if (!fire_tiles(worker, slot, task))
      return false;
    IF_HOSTED(kpn1_streams_unlock(network, worker->task), (void)0);
    slot->fp_flags |= kpn_port_swap_fp_flags(0);
    kpn1_static_keep_state(run, slot, worker->task, AFTER_FIRING);
    IF_HOSTED(kpn1_static_record_firing(worker->core, worker->task, &slot->firing, result),
              (void)0);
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
  kpn_word task = worker->task, window = run->mapping->window, batch = batch_of(worker);
  struct slot *slot = slot_at(run, batch);
  publish(&run->cores[worker->core].next, worker->position);
  if (task == 0) {
    if (!follow(worker, run->network->task_count - 1, window) ||
        !commit(run, slot_at(run, batch - window)))
      return false;
    issue(worker, slot);
  } else {
    /* Older batches have left the ring. */
    for (kpn_word back = 0; back < window; back++)
      if (!follow(worker, task - 1, back))
        return false;
    kpn_word flags = run->network->tasks[task].flags;
    if (flags & KPN_TASK_SERIAL && !follow(worker, task, 1))
      return false;
    for (kpn_word back = run->network->at_once; flags & KPN_TASK_SPACED && back < window; back++)
      if (!follow(worker, task, back))
        return false;
  }
  return !slot->firing.units || is_undone(run, slot) || fire(worker, slot);
}

void kpn1_static_work(void *argument, unsigned core) {
  struct run *run = argument;
  const struct kpn_mapping *mapping = run->mapping;
  struct worker worker = {run, core, 0, 0, FIRST_POSITION, 1};
  while (core_of(mapping, worker.task, batch_of(&worker)) != core || take_turn(&worker)) {
    worker.position++;
    if (++worker.task < run->network->task_count)
      continue;
    worker.task = 0;
    worker.step = (worker.step + 1) % mapping->period;
  }
  if (core == core_of(mapping, 0, 0))
    publish(&run->over, 1);
}
