/* What a board provides to port.c. docs/boards.md describes a port. */
#ifndef KPN_BOARD_H
#define KPN_BOARD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifndef KPN_BOARD_CORES
#error "define KPN_BOARD_CORES as the number of cores"
#endif

/* The calling core's number. `main` runs on core 0. */
unsigned kpn_board_core(void);

/* Returns at once if there was a kpn_board_wake since this core last returned from here, and
 * otherwise at the next one or earlier. Both may do nothing, and the cores then spin. */
void kpn_board_wait(void);
/* Wakes every core, after the caller's stores have become visible to them. */
void kpn_board_wake(void);

/* Whether the bytes are plain memory, which can be read without a fault or any other effect. */
bool kpn_board_readable(const void *start, size_t bytes);

/* Optional: a free-running counter that goes up, wraps at 2^32 and can be read on every core. */
uint32_t kpn_board_ticks(void);
uint32_t kpn_board_ticks_per_second(void);

/* In times.c, which needs that counter. After --record-times, gives `put` the pieces of a trace for
 * --times. Firings that end meanwhile may spoil their task's figure. */
void kpn_board_print_times(void (*put)(const char *));

/* In port.c. Each core but core 0 calls it once, with a stack and an errno of its own. */
_Noreturn void kpn_board_serve(void);

#endif
