/* The runtime's ways to synchronise. All of them start as zeros. */
#ifndef KPN_SYNC_H
#define KPN_SYNC_H

#include "arith.h"
#include <stdbool.h>

/* Runs in progress, each of which has a *seat* with an arena. */
enum { SEATS = 8 };

/* Who holds the token or a lock. The caller of a run adds its seat. */
enum role { ROLE_ANY = 1, ROLE_CALLER = 2 };

/* The token is the right to use the runtime's global state and every site's history. Nobody waits
 * for it: whoever cannot take it does without, or runs the sequential loop. */
bool kpn1_token_take(enum role);
/* Only if no seat is taken, and then none will be. */
bool kpn1_token_take_alone(void);
void kpn1_token_return(void);
/* Returns it for a caller that was interrupted anywhere, and so may hold it. */
void kpn1_token_recover(enum role);

/* Needs the token. SEATS if all are taken. */
unsigned kpn1_seat_take(bool *is_only_one);
void kpn1_seat_leave(unsigned seat);

/* A hint: the runs in progress have work for all workers. */
bool kpn1_is_crowded(void);
void kpn1_set_crowded(bool);

/* For sections of well under a microsecond. */
struct lock {
  _Atomic uint32_t state;
};

void kpn1_lock(struct lock *, enum role);
void kpn1_unlock(struct lock *);
/* Takes the lock for a caller that was interrupted anywhere, and so may hold it already. */
void kpn1_lock_recover(struct lock *, enum role);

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
/* Rouses all who wait. */
void kpn1_event_signal(struct event *);

#endif
