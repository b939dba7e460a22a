/* QEMU's board has no codec, so SysTick's handler stands in for the DMA and its interrupt. It ends
 * the program with a checksum of all that was played. */
#include "codec.h"
#include <stdio.h>
#include <stdlib.h>

enum { BLOCKS = 200, TICKS = 2000, ENABLE_WITH_INTERRUPT = 7 };
#define SYSTICK ((volatile uint32_t *)0xe000e010)

int16_t rx[2][BLOCK], tx[2][BLOCK];
volatile unsigned rx_filled, rx_taken, tx_sent, tx_filled;

void codec_start(void) {
  SYSTICK[1] = TICKS;
  SYSTICK[0] = ENABLE_WITH_INTERRUPT;
}

void SysTick_Handler(void) {
  static uint32_t seed = 1, sum;
  if (rx_filled < BLOCKS && rx_filled - rx_taken < 2) {
    for (int i = 0; i < BLOCK; i++)
      rx[rx_filled % 2][i] = (int)((seed = seed * 1664525u + 1013904223u) >> 20) - 2048;
    __asm__ volatile("dmb" : : : "memory");
    rx_filled++;
  }
  if (tx_sent != tx_filled) {
    __asm__ volatile("dmb" : : : "memory");
    for (int i = 0; i < BLOCK; i++)
      sum = sum * 31 + tx[tx_sent % 2][i];
    __asm__ volatile("dmb" : : : "memory");
    if (++tx_sent == BLOCKS) {
      printf("played %d blocks, checksum %08lx\n", BLOCKS, (unsigned long)sum);
      exit(0);
    }
  }
}
