// The address from `calloc` may equal the stale one in the member. That makes it no unchanged mode.
//
// RUN: %same %s

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static inline __attribute__((always_inline)) unsigned churn(unsigned x) { for (int k = 0; k < 200; k++) x = (x ^ x >> 15) * 0x2c1b3c6du + 1 + k; return x; }
struct d { unsigned *frame; int size; unsigned *scratch; };
enum { F = 40, N = 300 };
int hdr[F];
static unsigned *frames[F];
__attribute__((noinline)) void decode(struct d *d) {
  for (int f = 0; f < F; f++) { // RUNS
    int n = d->size = hdr[f];
    unsigned *w = d->frame = frames[f] = calloc(N, 4), *s = d->scratch;
    for (int i = 0; i < n; i++) s[i] = f + i;
    for (int i = 1; i < n; i++) s[i] = churn(s[i] + s[i - 1]);
    for (int i = 0; i < n; i++) w[i & 7] += s[i];
    printf("%x\n", w[5]);
  }
}
__attribute__((noinline, optnone)) static void use(unsigned *p) { memset(p, 7, N * 4); }
int main(void) {
  static struct d d;
  unsigned wrong = 0, want = 0;
  d.scratch = calloc(256, 4), puts("start");
  for (int f = 0; f < F; f++) hdr[f] = 40;
  for (unsigned i = 1, s = 0; i < 40; i++) s = churn(i + s), want += i % 8 == 5 ? s : 0;
  for (int e = 0; e < 40; e++) {
    d.frame = malloc(N * 4), use(d.frame), free(d.frame); // d.frame is never read again
    __asm__ volatile("" ::: "memory"); // keeps this loop from getting the network
    decode(&d);
    wrong += frames[0][5] != want;
    for (int f = 0; f < F; f++) free(frames[f]);
  }
  printf("%u wrong\n", wrong);
}
