// A handler fills a plain buffer and sets a volatile flag, as in vendors' DMA examples.
//
// RUN: %same %s

#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/time.h>
#ifdef FENCE
#define BARRIER() atomic_signal_fence(memory_order_seq_cst)
#else
#define BARRIER()
#endif
uint32_t rx[256];
static volatile sig_atomic_t ready;
static void isr(int sig) {
  static uint32_t s = 1;
  (void)sig;
  if (ready) return;
  for (int i = 0; i < 256; i++) rx[i] = s = s * 1664525u + 1013904223u;
  BARRIER();
  ready = 1;
}
int main(void) {
  struct sigaction sa = {.sa_handler = isr};
  sigaction(SIGALRM, &sa, 0);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, 0);
  uint32_t sum = 0;
  for (int block = 0; block < 1000; block++) { // RUNS
    while (!ready) {}
    BARRIER();
    uint32_t e = 0;
    for (int i = 0; i < 256; i++) {
      uint32_t x = rx[i];
      for (int k = 0; k < 200; k++) x = (x ^ x >> 7) * 9 + k;
      e += x;
    }
    sum = sum * 31 + e;
    BARRIER();
    ready = 0;
  }
  printf("%08x\n", (unsigned)sum);
}
