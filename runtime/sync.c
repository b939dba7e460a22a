#include "sync.h"
#include "port.h"
#include <limits.h>

/* The low bits of the token's word and of a lock's are the holder's role, or FREE. Above them a
 * lock has SLEEPERS, and the token a bit for each seat that is taken. */
enum { FREE = 0, HOLDER = 15, SLEEPERS = 16, FIRST_SEAT = 16 };
_Static_assert(ROLE_CALLER + SEATS - 1 <= HOLDER, "too many");

/* On a line of its own, because tasks poll it whenever they enter another transformed loop. */
struct {
  _Alignas(CACHE_LINE) _Atomic uint32_t word;
  _Atomic bool is_crowded;
} kpn1_token;

static uint32_t token_word(void) {
  return atomic_load_explicit(&kpn1_token.word, memory_order_relaxed);
}

/* Pairs with the release in `give_up`. */
static bool claim(uint32_t from, uint32_t bits) {
  return atomic_compare_exchange_strong_explicit(&kpn1_token.word, &from, from | bits,
                                                 memory_order_acquire, memory_order_relaxed);
}

static void give_up(uint32_t bits) {
  atomic_fetch_sub_explicit(&kpn1_token.word, bits, memory_order_release);
}

bool kpn1_token_take(enum role role) {
  uint32_t word = token_word();
  return !(word & HOLDER) && claim(word, role);
}

bool kpn1_token_take_alone(void) { return !token_word() && claim(FREE, ROLE_ANY); }
void kpn1_token_return(void) { give_up(token_word() & HOLDER); }

void kpn1_token_recover(enum role role) {
  if ((token_word() & HOLDER) == role)
    give_up(role);
}

unsigned kpn1_seat_take(bool *is_only_one) {
  /* It goes round again only if a seat has been left meanwhile. */
  for (;;) {
    uint32_t word = token_word(), seat = __builtin_ctz(~(word / FIRST_SEAT));
    *is_only_one = word < FIRST_SEAT;
    if (seat == SEATS || claim(word, FIRST_SEAT << seat))
      return seat;
  }
}

void kpn1_seat_leave(unsigned seat) { give_up(FIRST_SEAT << seat); }

bool kpn1_is_crowded(void) {
  return atomic_load_explicit(&kpn1_token.is_crowded, memory_order_relaxed);
}

void kpn1_set_crowded(bool is_crowded) {
  if (is_crowded != kpn1_is_crowded())
    atomic_store_explicit(&kpn1_token.is_crowded, is_crowded, memory_order_relaxed);
}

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
    if (change(lock, FREE, role))
      return;
    do
      port_relax();
    while (++spins < LOCK_SPINS && state_of(lock) != FREE);
  }
  /* The holder has lost its core. */
  while (!change(lock, FREE, role | SLEEPERS)) {
    uint32_t state = state_of(lock);
    if (state != FREE && change(lock, state, state | SLEEPERS))
      kpn1_port_sleep(&lock->state, state | SLEEPERS, PORT_FOREVER);
  }
}

void kpn1_unlock(struct lock *lock) {
  if (atomic_exchange_explicit(&lock->state, FREE, memory_order_release) & SLEEPERS)
    kpn1_port_wake(&lock->state, 1);
}

void kpn1_lock_recover(struct lock *lock, enum role role) {
  if ((state_of(lock) & HOLDER) != role)
    kpn1_lock(lock, role);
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

void kpn1_event_signal(struct event *event) {
  atomic_fetch_add_explicit(&event->count, 1, memory_order_seq_cst);
  if (atomic_load_explicit(&event->sleepers, memory_order_seq_cst))
    kpn1_port_wake(&event->count, INT_MAX);
}
