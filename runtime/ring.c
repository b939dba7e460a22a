#include "ring.h"

struct slot *kpn1_ring_acquire_space(struct ring *ring) {
  struct slot *slot = ring->free;
  if (slot) {
    ring->free = slot->next_free;
  } else {
    slot = (struct slot *)(ring->slots + ring->slots_used++ * ring->slot_bytes);
    slot->payload.units_prepared = 0;
    atomic_init(&slot->moved.count, 0);
    atomic_init(&slot->moved.sleepers, 0);
  }
  slot->batch = ring->cursors[0].next++;
  slot->previous = ring_slot(ring, slot->batch - 1);
  /* Releases what the slot's last batch did, for a reader that still takes this for that batch. */
  atomic_store_explicit(&slot->reached, KPN_FIRST_POSITION, memory_order_release);
  slot->tasks_done = slot->later_done = 0;
  slot->waited_ns = 0;
  slot->pins = 1;
  ring->order[slot->batch & ring->order_mask] = slot;
  slot->oldest = ring_slot(ring, ring->tail);
  return slot;
}

struct slot *kpn1_ring_acquire_data(struct ring *ring, kpn_word task) {
  return ring_slot(ring, ring->cursors[task].next++);
}

static bool is_done(const struct slot *slot, kpn_word task) {
  kpn_word beyond = task - slot->tasks_done;
  return task < slot->tasks_done || (beyond < 32 && slot->later_done >> beyond & 1);
}

void kpn1_ring_release_data(struct ring *ring, kpn_word task, struct slot *slot) {
  struct cursor *cursor = &ring->cursors[task];
  slot->later_done |= (uint32_t)1 << (task - slot->tasks_done);
  for (; slot->later_done & 1; slot->later_done >>= 1)
    slot->tasks_done++;
  /* A replicable task finishes out of order, but the next task sees only an unbroken prefix. */
  while (cursor->done < cursor->next && is_done(ring_slot(ring, cursor->done), task))
    cursor->done++;
}

struct slot *kpn1_ring_release_space(struct ring *ring) {
  if (ring->tail >= ring->end || ring->tail == ring_done_before(ring, ring->task_count, 0))
    return NULL;
  return ring_slot(ring, ring->tail++);
}

void kpn1_ring_unpin(struct ring *ring, struct slot *slot) {
  if (--slot->pins)
    return;
  slot->next_free = ring->free;
  ring->free = slot;
}
