#include "sync.h"
#include "port.h"
#include <limits.h>

/* On a line of its own, because tasks poll it whenever they enter another transformed loop. */
struct {
  _Alignas(CACHE_LINE) _Atomic uint32_t taken;
} kpn1_token;

bool kpn1_token_take(void) {
  /* Pairs with the release in kpn1_token_return. */
  return !atomic_load_explicit(&kpn1_token.taken, memory_order_relaxed) &&
         !atomic_exchange_explicit(&kpn1_token.taken, 1, memory_order_acquire);
}

void kpn1_token_return(void) { atomic_store_explicit(&kpn1_token.taken, 0, memory_order_release); }

/* A lock's state is UNLOCKED, or its holder's role and maybe SLEEPERS. */
enum { UNLOCKED = 0, SLEEPERS = 4 };
#ifndef LOCK_SPINS /* the weak-memory check shortens both */
enum { LOCK_SPINS = 1000, SPINS_PER_CLOCK_READ = 32 };
#endif

static uint32_t state_of(struct lock *lock) {
  return atomic_load_explicit(&lock->state, memory_order_relaxed);
}

/* Pairs with the release in kpn1_unlock. */
static bool change(struct lock *lock, uint32_t from, uint32_t to) {
  return atomic_compare_exchange_strong_explicit(&lock->state, &from, to, memory_order_acquire,
                                                 memory_order_relaxed);
}

void kpn1_lock(struct lock *lock, enum role role) {
  for (int spins = 0; spins < LOCK_SPINS;) {
    if (change(lock, UNLOCKED, role))
      return;
    do
      port_relax();
    while (++spins < LOCK_SPINS && state_of(lock) != UNLOCKED);
  }
  /* The holder has lost its core. */
  while (!change(lock, UNLOCKED, role | SLEEPERS)) {
    uint32_t state = state_of(lock);
    if (state != UNLOCKED && change(lock, state, state | SLEEPERS))
      kpn1_port_sleep(&lock->state, state | SLEEPERS, PORT_FOREVER);
  }
}

void kpn1_unlock(struct lock *lock) {
  if (atomic_exchange_explicit(&lock->state, UNLOCKED, memory_order_release) & SLEEPERS)
    kpn1_port_wake(&lock->state, 1);
}

void kpn1_lock_recover(struct lock *lock) {
  if (!(state_of(lock) & ROLE_CALLER))
    kpn1_lock(lock, ROLE_CALLER);
  /* The interruption may have swallowed a wake-up. */
  kpn1_port_wake(&lock->state, INT_MAX);
}

static bool spin(struct event *event, uint32_t seen, struct patience patience) {
  uint64_t start = kpn1_port_now();
  for (uint64_t spent = 0; spent < patience.spin_ns; spent = kpn1_port_now() - start) {
    for (int i = 0; i < SPINS_PER_CLOCK_READ; i++) {
      if (event_count(event) != seen)
        return true;
      port_relax();
    }
    /* The thread that we wait for may be queued on this very core. */
    if (patience.yields && spent > MICROSECONDS(20))
      kpn1_port_yield();
  }
  return false;
}

/* The sequentially consistent accesses here and in kpn1_event_signal ensure that either the
 * sleeper sees the new count or the signaller sees the sleeper. */
bool kpn1_event_wait(struct event *event, uint32_t seen, struct patience patience) {
  if (spin(event, seen, patience))
    return true;
  atomic_fetch_add_explicit(&event->sleepers, 1, memory_order_seq_cst);
  bool roused = atomic_load_explicit(&event->count, memory_order_seq_cst) != seen ||
                kpn1_port_sleep(&event->count, seen, patience.sleep_ns);
  atomic_fetch_sub_explicit(&event->sleepers, 1, memory_order_relaxed);
  return roused;
}

void kpn1_event_signal(struct event *event, unsigned waiters) {
  atomic_fetch_add_explicit(&event->count, 1, memory_order_seq_cst);
  if (atomic_load_explicit(&event->sleepers, memory_order_seq_cst) >= waiters)
    kpn1_port_wake(&event->count, 1);
}

void kpn1_event_broadcast(struct event *event) {
  atomic_fetch_add_explicit(&event->count, 1, memory_order_seq_cst);
  if (atomic_load_explicit(&event->sleepers, memory_order_seq_cst))
    kpn1_port_wake(&event->count, INT_MAX);
}
