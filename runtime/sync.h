/* The runtime's three ways to synchronise. All of them start as zeros. */
#ifndef KPN_SYNC_H
#define KPN_SYNC_H

#include "arith.h"
#include <stdbool.h>

/* The token is the right to use the runtime's global state and every site's history. Nobody waits
 * for it: whoever cannot take it runs the sequential loop. */
bool kpn1_token_take(void);
void kpn1_token_return(void);

/* For sections of well under a microsecond. */
struct lock {
  _Atomic uint32_t state;
};

/* Only one thread at a time, the token's holder, is the caller. */
enum role { ROLE_CALLER = 1, ROLE_HELPER = 2 };

void kpn1_lock(struct lock *, enum role);
void kpn1_unlock(struct lock *);
/* Takes the lock for a caller that was interrupted anywhere, and so may hold it already. */
void kpn1_lock_recover(struct lock *);

/* A hint that there may be something to do. It orders no memory: a waiter takes a lock next. */
struct event {
  _Alignas(CACHE_LINE) _Atomic uint32_t count;
  _Atomic uint32_t sleepers;
};

struct patience {
  uint64_t spin_ns, sleep_ns;
  bool yields; /* while it spins */
};

static inline uint32_t event_count(struct event *event) {
  return atomic_load_explicit(&event->count, memory_order_relaxed);
}

/* Also sees what was stored before the signals that it counts. */
static inline uint32_t event_count_acquire(struct event *event) {
  return atomic_load_explicit(&event->count, memory_order_acquire);
}

/* Waits for a signal later than event_count() returning `seen`. False if patience ran out. */
bool kpn1_event_wait(struct event *, uint32_t seen, struct patience);
/* Rouses at least one of the `waiters`, and spares the system call if one is still spinning. */
void kpn1_event_signal(struct event *, unsigned waiters);
void kpn1_event_broadcast(struct event *);

#endif
