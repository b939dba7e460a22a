/* The hosted runtime's token, totals, lock, events, ring and wavefront. */
#define LOCK_SPINS 1
#define SPINS_PER_CLOCK_READ 1
#include "../../ring.c"
#include "../../sync.c"
#include "../../totals.h"
#include "../../wavefront.c"
#include <model.h>

static int guarded;

static void *try_token(void *taken) {
  if (kpn1_token_take_alone()) {
    guarded++;
    *(int *)taken = 1;
    kpn1_token_return();
  }
  return NULL;
}

void hosted_token(void) {
  static int taken[3];
  unsigned first = model_spawn(try_token, &taken[1]), second = model_spawn(try_token, &taken[2]);
  try_token(&taken[0]);
  model_join(first);
  model_join(second);
  EXPECT(guarded && guarded == taken[0] + taken[1] + taken[2]);
  EXPECT(kpn1_token_take_alone());
}

static int arenas[2];

static void *use_a_seat(void *taken) {
  if (!kpn1_token_take(ROLE_ANY))
    return NULL;
  bool is_only_one;
  unsigned seat = kpn1_seat_take(&is_only_one);
  kpn1_token_return();
  EXPECT(seat < 2 && (!is_only_one || seat == 0));
  arenas[seat]++;
  ++*(int *)taken;
  kpn1_seat_leave(seat);
  return NULL;
}

void hosted_seats(void) {
  static int taken[2];
  unsigned other = model_spawn(use_a_seat, &taken[1]);
  use_a_seat(&taken[0]);
  use_a_seat(&taken[0]);
  model_join(other);
  EXPECT(arenas[0] + arenas[1] == taken[0] + taken[1]);
  EXPECT(kpn1_token_take_alone());
}

static void *look_for_totals(void *site) {
  const struct totals *found = totals_of(site);
  EXPECT(!found || found->site == site);
  return NULL;
}

void hosted_totals(void) {
  static struct kpn_site site;
  static struct totals totals;
  unsigned other = model_spawn(look_for_totals, &site);
  totals.site = &site;
  set_totals(&site, &totals);
  model_join(other);
}

static struct lock lock;

static void lock_as_self(void) { kpn1_lock(&lock, model_thread() ? ROLE_ANY : ROLE_CALLER); }

static void *count_under_lock(void *unused) {
  lock_as_self();
  guarded++;
  kpn1_unlock(&lock);
  return unused;
}

void hosted_lock_of_two(void) {
  model_allow_early_return();
  unsigned helper = model_spawn(count_under_lock, NULL);
  count_under_lock(NULL);
  count_under_lock(NULL);
  model_join(helper);
  EXPECT(guarded == 3);
}

/* The caller holds the lock at first, so both helpers may sleep and one must wake the other. */
void hosted_lock_of_three(void) {
  lock_as_self();
  unsigned first = model_spawn(count_under_lock, NULL);
  unsigned second = model_spawn(count_under_lock, NULL);
  guarded++;
  kpn1_unlock(&lock);
  model_join(first);
  model_join(second);
  EXPECT(guarded == 3);
}

/* ---- A ring of one slot, which two workers use as scheduler.c does ---- */

static struct run run;
static struct ring *const ring = &run.ring;

static void set_up_ring(kpn_word task_count, kpn_word window) {
  static struct slot slots[2], *order[4];
  static struct cursor cursors[2];
  ring->end = UINT64_MAX;
  ring->window = window;
  static const struct kpn_task tasks[2];
  ring->tasks = tasks;
  ring->task_count = task_count;
  ring->cursors = cursors;
  ring->order = order;
  ring->order_mask = 3;
  ring->slots = (char *)slots;
  ring->slot_bytes = sizeof *slots;
}

static struct event has_data;

static void *consume(void *unused) {
  lock_as_self();
  while (!ring_can_acquire(ring, 1)) {
    uint32_t seen = event_count(&has_data);
    kpn1_unlock(&lock);
    kpn1_event_wait(&has_data, seen, (struct patience){0, PORT_FOREVER, false});
    lock_as_self();
  }
  struct slot *slot = kpn1_ring_acquire_data(ring, 1);
  kpn1_unlock(&lock);
  EXPECT(slot->payload.firing.units == 1);
  lock_as_self();
  kpn1_ring_release_data(ring, 1, slot);
  kpn1_ring_unpin(ring, kpn1_ring_release_space(ring));
  kpn1_unlock(&lock);
  return unused;
}

void hosted_ring(void) {
  set_up_ring(2, 1);
  struct slot *slot = kpn1_ring_acquire_space(ring);
  unsigned consumer = model_spawn(consume, NULL);
  slot->payload.firing.units = 1;
  lock_as_self();
  kpn1_ring_release_data(ring, 0, slot);
  kpn1_unlock(&lock);
  kpn1_event_signal(&has_data);

  lock_as_self();
  slot = ring_can_acquire(ring, 0) ? kpn1_ring_acquire_space(ring) : NULL;
  kpn1_unlock(&lock);
  if (slot)
    slot->payload.firing.units = 2;
  model_join(consumer);
}

/* ---- A wavefront whose batches each add 1 to a cell, in one tile ---- */

static kpn_word add_one(void *cell, struct kpn_firing *firing) {
  if (firing->from == 0)
    EXPECT((*(kpn_word *)cell)++ == ((struct slot *)firing)->batch);
  firing->pending = firing->to > 0 ? KPN_LAST_POSITION : 0;
  return KPN_PAUSED;
}

static void *fire_wavefront(void *slot) {
  static const struct kpn_task task = {add_one, KPN_TASK_WAVEFRONT, 0};
  kpn1_wavefront_fire(&run, slot, &task);
  return NULL;
}

static struct slot *begin_batch(void) {
  struct slot *slot = kpn1_ring_acquire_space(ring);
  slot->payload.firing.units = 1;
  return slot;
}

/* The third batch takes the first's slot, which the second may still be watching. */
void hosted_wavefront(void) {
  static kpn_word cell;
  static struct kpn_network network = {.frame = &cell};
  run.network = &network;
  run.workers = 2;
  set_up_ring(1, 2);
  struct slot *first = begin_batch();
  unsigned helper = model_spawn(fire_wavefront, begin_batch());
  fire_wavefront(first);
  kpn1_ring_release_data(ring, 0, first);
  kpn1_ring_unpin(ring, kpn1_ring_release_space(ring));
  EXPECT(begin_batch() == first);
  model_join(helper);
  fire_wavefront(first);
  EXPECT(cell == 3);
}
