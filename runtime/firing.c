/* One firing under the hosted scheduler. */
#include "core/lines.h"
#include "run.h"

static bool begin_batch(struct run *run, struct slot *slot) {
  slot->run = run;
  kpn1_buffers_begin_batch(run, slot);
  kpn1_claims_begin_batch(run, slot);
  if (run->in_strips) {
    slot->payload.firing.from = slot->payload.firing.first;
    slot->payload.firing.to = slot->payload.firing.first + slot->payload.firing.units;
  }
  slot->payload.firing.rounds = slot->payload.firing.units_begun = slot->busy_ns = 0;
  slot->heap = (struct kpn_heap){0};
  return !run->may_fail || kpn1_streams_mark(run->network, slot->marks, slot->oldest->marks);
}

static kpn_word fire_task(struct run *run, struct slot *slot, kpn_word task) {
  const struct kpn_network *network = run->network;
  struct kpn_firing *firing = &slot->payload.firing;
  if (network->tasks[task].flags & KPN_TASK_WAVEFRONT) {
    kpn1_wavefront_fire(run, slot, &network->tasks[task]);
    return KPN_PAUSED;
  }
  bool claims_rows = network->tasks[task].flags & KPN_TASK_CLAIMS_ROWS;
  if (claims_rows) {
    kpn1_row_claims_begin_batch(run->claims, slot->batch);
    slot->lists_rows = run->in_steps || run->claims->have_hulls_met;
  }
  if (run->has_claims)
    slot->step = 0;
  kpn_word result = network->tasks[task].fire(network->frame, firing);
  if (has_flag(run, task, KPN_TASK_FOLLOWS_STEPS))
    kpn1_wavefront_end(run, slot);
  if (claims_rows)
    slot->claim_distance =
        min(slot->claim_distance, kpn1_row_claims_distance(run->claims, slot->batch, run->workers));
  if (!(network->tasks[task].flags & KPN_TASK_STRIPS))
    return result;
  firing->units_begun = firing->units;
  firing->rounds = firing->first + firing->units == network->limit;
  return firing->rounds ? result : KPN_PAUSED;
}

kpn_word kpn1_fire(struct run *run, struct slot *slot, kpn_word task) {
  struct kpn_network *network = run->network;
  /* A batch that could not be undone fails before it has done anything. */
  if (task == 0 && !begin_batch(run, slot))
    return KPN_FAILED;
  if (task == run->drawing_task)
    kpn1_port_mark_generators(generators_of(run, slot), network->tasks[task].flags);
  bool serial = is_serial(run, task);
  if (serial)
    kpn1_streams_lock(network, task);
  kpn1_begin_firing(network, run->placements, &slot->payload, task);
  kpn_word result = fire_task(run, slot, task);
  if (serial)
    kpn1_streams_unlock(network, task);
  kpn1_end_firing(network, &slot->payload, task);
  if (run->has_rings)
    kpn1_share_lines(network, run->placements, &slot->payload.firing, task);
  return result;
}

void kpn1_note_allocation(struct kpn_firing *firing, kpn_word bytes, kpn_word is_passed) {
  struct kpn_heap *heap = &((struct slot *)firing)->heap;
  if (is_passed)
    heap->passed_bytes = min(plus(heap->passed_bytes, bytes), SIZE_MAX);
  else
    heap->scratch_bytes = max(heap->scratch_bytes, bytes);
}
