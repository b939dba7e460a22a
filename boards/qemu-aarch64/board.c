/* QEMU's Arm `virt` machine, with up to 8 cores. A core sleeps until there is an event. */
#include "../kpn_board.h"
#include <stdint.h>

unsigned kpn_board_core(void) {
  uint64_t affinity;
  __asm__("mrs %0, mpidr_el1" : "=r"(affinity));
  return affinity & 0xff;
}

void kpn_board_wait(void) { __asm__ volatile("wfe\n\tdmb ish" : : : "memory"); }

void kpn_board_wake(void) { __asm__ volatile("dsb ish\n\tsev" : : : "memory"); }

/* Without the barrier, the counter may be read ahead of the code that is being timed. */
uint32_t kpn_board_ticks(void) {
  uint64_t count;
  __asm__ volatile("isb\n\tmrs %0, cntvct_el0" : "=r"(count) : : "memory");
  return count;
}

uint32_t kpn_board_ticks_per_second(void) {
  uint64_t frequency;
  __asm__("mrs %0, cntfrq_el0" : "=r"(frequency));
  return frequency;
}
