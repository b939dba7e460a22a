/* QEMU's RISC-V `virt` machine. A hart sleeps until its software interrupt is pending. */
#include "../kpn_board.h"
#include <stdint.h>

/* The CLINT has a word for each hart. */
#define SOFTWARE_INTERRUPTS ((volatile uint32_t *)0x2000000)
/* The low word of its mtime, which all harts share. */
#define TIME ((volatile uint32_t *)0x200bff8)

/* Orders the device's words with memory. */
static void fence(void) { __asm__ volatile("fence iorw, iorw" : : : "memory"); }

unsigned kpn_board_core(void) {
  unsigned hart;
  __asm__("csrr %0, mhartid" : "=r"(hart));
  return hart;
}

void kpn_board_wait(void) {
  __asm__ volatile("wfi");
  SOFTWARE_INTERRUPTS[kpn_board_core()] = 0;
  fence();
}

void kpn_board_wake(void) {
  fence();
  for (unsigned hart = 0; hart < KPN_BOARD_CORES; hart++)
    SOFTWARE_INTERRUPTS[hart] = 1;
}

uint32_t kpn_board_ticks(void) { return *TIME; }

uint32_t kpn_board_ticks_per_second(void) { return 10000000; }
