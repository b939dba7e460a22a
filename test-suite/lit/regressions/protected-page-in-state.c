// The program protects a page of its own variable, and never touches it. The guard finds that.
//
// RUN: %same %s


#include <stdio.h>
#include <sys/mman.h>
#ifndef PROT
#define PROT PROT_READ
#define STOP 1
#endif
static inline unsigned churn(unsigned x) { for (int k = 0; k < 200; k++) x = (x ^ x >> 15) * 0x2c1b3c6du + 1 + k; return x; }
static _Alignas(4096) unsigned hist[2048];
static __attribute__((noinline)) unsigned step(unsigned x, unsigned m) {
  hist[x & m & 2047] += x;
  return churn(x + hist[x >> 8 & m & 2047]);
}
volatile unsigned mask = 1023, stop_at = STOP;
int main(void) {
  unsigned stop = stop_at, m = mask, s = 1, sum = 0;
  mprotect(hist + 1024, 4096, PROT);
  for (int f = 0; f < 9000; f++) { // RUNS
    for (int k = 0; k < 8; k++) s = step(s, m);
    unsigned y = s;
    for (int k = 0; k < 30; k++) y = churn(y);
    if (y % 1000 == stop) break;
    sum += y;
  }
  printf("%x\n", sum + hist[3]);
}
