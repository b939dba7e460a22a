/* What a run needs only if a task may fail its batch. */
#include "run.h"

static bool has_failed(const struct run *run, const struct slot *slot) {
  for (kpn_word i = 0; i < run->mapping->cores; i++) {
    uint32_t failed = atomic_load_explicit(&run->cores[i].failed, memory_order_relaxed);
    if (failed && !is_after(failed, 2 * slot->begun_at + 1))
      return true;
  }
  return false;
}

/* The floating-point flags of a batch count only if it commits. */
static void end_firing(struct run *run, struct slot *slot, const struct kpn_task *task,
                       unsigned core, kpn_word result) {
  *(task->passes ? &run->cores[core].fp_flags : &slot->payload.fp_flags) |=
      kpn_port_swap_fp_flags(0);
  if (result == KPN_FAILED)
    atomic_store_explicit(&run->cores[core].failed, 2 * slot->begun_at + 1, memory_order_relaxed);
}

/* A later batch that overwrites a copy sets `last` too, but it may then be undone. */
static void keep_copies(const struct run *run) {
  const struct kpn_buffer *buffer = run->network->buffers;
  struct placement *placement = run->placements;
  for (kpn_word left = run->network->buffer_count; left--; buffer++, placement++) {
    if (placement->last && placement->last != placement->state) {
      copy(placement->state, placement->last, buffer->bytes);
      placement->last = placement->state;
    }
  }
}

static void leave(struct kpn_network *network) {
  (void)network;
  kpn_port_leave();
}

/* The cores stay reserved until the journal has been replayed. */
static void roll_back(const struct run *run, struct slot *slot) {
  struct kpn_network *network = run->network;
  kpn1_undo_batch(network, run->placements, &slot->payload, leave);
  if (slot->payload.tasks_fired)
    IF_HOSTED(kpn1_streams_rewind(network, marks_of(run, slot)), (void)0);
  network->gate->state[OWED] = slot->payload.firing.units;
}

const struct form_code kpn1_static_failures = {.is_undone = has_failed,
                                               .end_firing = end_firing,
                                               .keep_copies = keep_copies,
                                               .roll_back = roll_back};
