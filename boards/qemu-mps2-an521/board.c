/* QEMU's `mps2-an521` machine: an SSE-200 with two Cortex-M33 cores, which stay in the secure
 * state. A core sleeps until there is an event. */
#include "../kpn_board.h"
#include "registers.h"
#include <stdint.h>

unsigned kpn_board_core(void) { return *(volatile uint32_t *)CPU_IDENTITY; }

/* Where QEMU runs the cores in turn, wfe also gives the other core its turn. */
void kpn_board_wait(void) { __asm__ volatile("wfe\n\tdmb" : : : "memory"); }

void kpn_board_wake(void) { __asm__ volatile("dsb\n\tsev" : : : "memory"); }

/* Unlike SysTick, this counter is the same for both cores, and it runs from reset. */
uint32_t kpn_board_ticks(void) { return *(volatile uint32_t *)FPGA_COUNTER; }

uint32_t kpn_board_ticks_per_second(void) { return 20000000; }
