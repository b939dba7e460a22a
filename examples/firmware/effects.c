/* Sequential firmware: wait for a block, filter it twice, and hand it over. */
#include "codec.h"

#define SLEEP() __asm__ volatile("wfi" : : : "memory")
#define BARRIER() __asm__ volatile("dmb" : : : "memory")

enum { SECTIONS = 24 };
static int32_t low[SECTIONS], high[SECTIONS];

static int32_t filter(int32_t *state, int32_t x, int32_t pole) {
  for (int s = 0; s < SECTIONS; s++) {
    state[s] += (x - state[s]) * pole >> 8;
    x += (x - state[s]) >> 4;
  }
  return x;
}

int main(void) {
  codec_start();
  for (unsigned n = 0;; n++) {
    int16_t block[BLOCK];
    while (rx_filled == n)
      SLEEP();
    BARRIER();
    for (int i = 0; i < BLOCK; i++)
      block[i] = rx[n % 2][i];
    BARRIER();
    rx_taken = n + 1;

    for (int i = 0; i < BLOCK; i++)
      block[i] = filter(high, filter(low, block[i], 20), 200);

    while (n - tx_sent == 2)
      SLEEP();
    BARRIER();
    for (int i = 0; i < BLOCK; i++)
      tx[n % 2][i] = block[i];
    BARRIER();
    tx_filled = n + 1;
  }
}
