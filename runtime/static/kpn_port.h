/* All that the static runtime needs from the system. port_posix.c implements it with threads, and
 * boards/port.c on bare metal. Only a job may change errno. */
#ifndef KPN_STATIC_PORT_H
#define KPN_STATIC_PORT_H

#include <stdbool.h>
#include <stdint.h>

/* Reserves that many cores for the caller until kpn_port_leave. False if there are too few, or if
 * they are reserved already, as they are for a call from inside a job. */
bool kpn_port_enter(unsigned cores);
void kpn_port_leave(void);

/* Runs the job on each core at once, with the caller as core 0 and in its floating-point mode. No
 * core has a floating-point flag set. Each job sees what the caller wrote before, and the caller
 * what they wrote. False if none ran. */
bool kpn_port_run(unsigned cores, void (*job)(void *, unsigned core), void *argument);

/* Returns at once if there was a kpn_port_wake since `core` last returned from here, and otherwise
 * at the next one or earlier. The core then sees what was stored before that wake-up. False if
 * the job must end, because core 0's has returned or is being unwound. */
bool kpn_port_wait(unsigned core);
void kpn_port_wake(void);

/* The calling core's. */
int *kpn_port_errno(void);
/* Sets the calling core's sticky floating-point flags, and returns what they were. */
uintptr_t kpn_port_swap_fp_flags(uintptr_t flags);

/* On bare metal: whether the bytes can be read without a fault or any other effect. */
uintptr_t kpn_port_readable(const void *start, uintptr_t bytes);

/* ---- Optional, on bare metal ---- */

/* For data caches that are not coherent. The first runs before a core hands anything over, and the
 * second before it looks at what another has written. */
void kpn_port_clean_cache(void);
void kpn_port_invalidate_cache(void);

/* For --record-times; boards/times.c has both. */
struct kpn_timed_task {
  uintptr_t network, number, count;
  uintptr_t may_wait; /* for a device */
};

uint32_t kpn_port_ticks(void);
void kpn_port_time_firing(const struct kpn_timed_task *, uint32_t began, uintptr_t units,
                          uintptr_t iterations);

#endif
