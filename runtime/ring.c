#include "ring.h"

struct slot *kpn1_ring_acquire_space(struct ring *ring) {
  struct slot *slot = ring->free;
  if (slot) {
    ring->free = slot->next_free;
  } else {
    slot = (struct slot *)(ring->slots + ring->slots_used++ * ring->slot_bytes);
    slot->units_prepared = 0;
    atomic_init(&slot->moved.count, 0);
    atomic_init(&slot->moved.sleepers, 0);
  }
  slot->batch = ring->cursors[0].next++;
  slot->previous = ring_slot(ring, slot->batch - 1);
  /* Releases what the slot's last batch did, for a reader that still takes this for that batch. */
  atomic_store_explicit(&slot->reached, KPN_FIRST_POSITION, memory_order_release);
  slot->tasks_done = 0;
  slot->waited_ns = 0;
  slot->pins = 1;
  ring->order[slot->batch & ring->order_mask] = slot;
  slot->oldest = ring_slot(ring, ring->tail);
  return slot;
}

struct slot *kpn1_ring_acquire_data(struct ring *ring, kpn_word task) {
  return ring_slot(ring, ring->cursors[task].next++);
}

void kpn1_ring_release_data(struct ring *ring, kpn_word task, struct slot *slot) {
  struct cursor *cursor = &ring->cursors[task];
  slot->tasks_done = task + 1;
  /* A replicable task finishes out of order, but the next task sees only an unbroken prefix. */
  while (cursor->done < cursor->next && ring_slot(ring, cursor->done)->tasks_done > task)
    cursor->done++;
}

struct slot *kpn1_ring_release_space(struct ring *ring) {
  if (ring->tail >= ring->end || ring->tail == ring->cursors[ring->task_count - 1].done)
    return NULL;
  return ring_slot(ring, ring->tail++);
}

void kpn1_ring_unpin(struct ring *ring, struct slot *slot) {
  if (--slot->pins)
    return;
  slot->next_free = ring->free;
  ring->free = slot;
}
