/* A wavefront's firing: its batch, tile by tile or step by step, always behind the batch before it.
 *
 * Batches are claimed in order and each has a thread until it ends, so every wait is for a firing
 * that is running and that never waits for a later one. */
#include "run.h"
#include "settings.h"

enum {
  TILE_NS = MICROSECONDS(25), /* short, because the next batch waits for whole tiles */
  /* For each worker. With less, a row of sleepers would take so long to wake that they slept again.
   */
  SPIN_NS = MICROSECONDS(125),
  CROWDED_SPIN_NS = MICROSECONDS(2),
  ABANDON_POLL_NS = MILLISECONDS(1),
  /* Tiles, and the skew of a batch, are each a small share of what lies between two workers. */
  SHARES_PER_WORKER = 4,
};

static void publish(struct slot *slot, intptr_t position) {
  /* Pairs with the acquire in has_reached. */
  atomic_store_explicit(&slot->reached, position, memory_order_release);
  kpn1_event_signal(&slot->moved);
}

/* The earlier batch's slot may be in use again, but only once that batch has ended, and then any
 * position that it shows is true. */
static bool has_reached(const struct wavefront *front, const struct slot *slot, intptr_t position) {
  return atomic_load_explicit(&front->batches_ended, memory_order_acquire) >= slot->batch ||
         atomic_load_explicit(&slot->previous->reached, memory_order_acquire) >= position;
}

/* False if the run has been abandoned. */
static bool follow(struct run *run, struct slot *slot, intptr_t position) {
  struct wavefront *front = &run->wavefront;
  if (has_reached(front, slot, position))
    return true;
  uint64_t start = kpn1_port_now();
  struct patience patience = {run->workers > kpn1_settings()->cores ? CROWDED_SPIN_NS
                                                                    : SPIN_NS * run->workers,
                              ABANDON_POLL_NS, true};
  struct event *moved = &slot->previous->moved;
  /* A relaxed load could count a signal and yet miss the position that it announced. */
  for (uint32_t seen = event_count_acquire(moved); !has_reached(front, slot, position);
       seen = event_count_acquire(moved)) {
    if (atomic_load_explicit(&front->abandoned, memory_order_relaxed))
      return false;
    kpn1_event_wait(moved, seen, patience);
  }
  slot->waited_ns += kpn1_port_now() - start;
  return true;
}

void kpn1_wavefront_fire(struct run *run, struct slot *slot, const struct kpn_task *task) {
  struct wavefront *front = &run->wavefront;
  struct kpn_firing *firing = &slot->payload.firing;
  /* An empty tile finds the first position. */
  firing->from = firing->to = KPN_FIRST_POSITION;
  task->fire(run->network->frame, firing);
  intptr_t first = firing->pending;

  uint64_t span = atomic_load_explicit(&front->span, memory_order_relaxed);
  uint64_t widest = span ? max(span / (SHARES_PER_WORKER * run->workers), 1) : 1 << 16;
  uint64_t width = clamp(atomic_load_explicit(&front->width, memory_order_relaxed), 1, widest);
  uint64_t least = clamp(run->network->least_units, 1, widest);
  if (run->batching.varied)
    width = 1 + slot->batch % 3, least = 1 + slot->batch % 2 * (least - 1);
  while (firing->pending != KPN_LAST_POSITION) {
    firing->from = firing->pending;
    firing->to = firing->from + max(width / least, 1) * least;
    if (!follow(run, slot, firing->to))
      return;
    uint64_t start = kpn1_port_now();
    task->fire(run->network->frame, firing);
    uint64_t ns = kpn1_port_now() - start;
    publish(slot, firing->to);
    width = clamp(width * TILE_NS / max(ns, 1), (width + 1) / 2, min(2 * width, widest));
  }

  if (first != KPN_LAST_POSITION) {
    uint64_t skewed = times(run->network->skew, firing->units - 1), all = firing->to - first;
    atomic_store_explicit(&front->span, all - min(skewed, all - 1), memory_order_relaxed);
    atomic_store_explicit(&front->width, width, memory_order_relaxed);
  }
  kpn1_wavefront_end(run, slot);
}

kpn_word kpn1_follow_step(struct kpn_firing *firing) {
  struct slot *slot = (struct slot *)firing;
  publish(slot, slot->step);
  return follow(slot->run, slot, ++slot->step);
}

void kpn1_wavefront_end(struct run *run, struct slot *slot) {
  struct wavefront *front = &run->wavefront;
  if (!follow(run, slot, KPN_LAST_POSITION))
    return;
  /* Pairs with the first acquire in has_reached. */
  atomic_store_explicit(&front->batches_ended, slot->batch + 1, memory_order_release);
  publish(slot, KPN_LAST_POSITION);
}

uint64_t kpn1_wavefront_most_units(const struct run *run) {
  uint64_t span = atomic_load_explicit(&run->wavefront.span, memory_order_relaxed);
  if (run->network->skew == 0)
    return UINT64_MAX;
  return max(span / (SHARES_PER_WORKER * run->workers * run->network->skew), 1);
}
