/* Puts the runtime on the simulated machine. The linker's --wrap sends it here. */
#include "../run.h"
#include "../settings.h"
#include "machine.h"
#include <stdlib.h>

enum { STACK_BYTES = 8 << 20 };

uint64_t __wrap_kpn1_port_now(void) {
  uint64_t now = enter()->clock;
  leave();
  return now;
}

uint64_t __wrap_kpn1_port_thread_time(void) { return __wrap_kpn1_port_now(); }

kpn_word __wrap_kpn1_port_self(void) {
  kpn_word self = (kpn_word)enter();
  leave();
  return self;
}

unsigned __wrap_kpn1_port_cores(void) { return atoi(getenv("KPN_SIMULATED_CORES")); }
unsigned __wrap_kpn1_port_core_quota(void) { return MAX_WORKERS; }
bool __wrap_kpn1_port_is_saturated(void) { return false; }
size_t __wrap_kpn1_port_stack_bytes(void) { return STACK_BYTES; }

bool __wrap_kpn1_port_start_thread(kpn_word *thread, bool *is_counted, size_t stack_bytes,
                                   void *(*body)(void *), void *argument) {
  (void)is_counted;
  enter();
  *thread = start_thread(body, argument, stack_bytes);
  leave();
  return true;
}

void __wrap_kpn1_port_join_thread(kpn_word thread) {
  enter();
  join_thread(thread);
  leave();
}

void __wrap_kpn1_port_protect(void (*body)(void *), void (*unwinding)(void *), void *argument) {
  (void)unwinding;
  body(argument);
}

/* The lock is handed over in order. Its word is the last holder's number, and whether it is held.
 */
enum { HELD = 1 << 16 };

void __wrap_kpn1_lock(struct lock *lock, enum role role) {
  (void)role;
  struct thread *self = enter();
  if (lock->state & HELD)
    wait_for(lock, UINT64_MAX, UINT64_MAX);
  if (lock->state != self->number)
    spend(costs()->lock);
  lock->state = self->number | HELD;
  leave();
}

void __wrap_kpn1_unlock(struct lock *lock) {
  enter();
  if (!wake(lock, 1))
    lock->state &= ~HELD;
  leave();
}

bool __wrap_kpn1_event_wait(struct event *event, uint32_t seen, struct patience patience) {
  enter();
  bool roused = event->count != seen ||
                wait_for(event, patience.spin_ns, plus(patience.spin_ns, patience.sleep_ns));
  leave();
  return roused;
}

void __wrap_kpn1_event_signal(struct event *event) {
  enter();
  event->count++;
  wake(event, MAX_WORKERS);
  spend(costs()->line);
  leave();
}
