// The result of `heavy` is unused, so no task runs its loads and the audit leaves them out.
//
// RUN: %same %s

#include <stdio.h>
#include <string.h>
static inline unsigned churn(unsigned x) { for (int k = 0; k < 200; k++) x = (x ^ x >> 15) * 0x2c1b3c6du + 1 + k; return x; }
static unsigned buf[80];
static int size;
unsigned char H[300];
static __attribute__((noinline)) unsigned heavy(unsigned x) { for (int i = 0; i < size; i++) x = churn(x + buf[i]); return x; }
int main(void) {
  memset(H, 20, 300);
  for (int f = 0; f < 300; f++) { // RUNS
    size = H[f];
    for (int i = 0; i < size; i++) buf[i] += f + i;
    heavy(f);
    fwrite(buf, 4, size, stdout);
  }
}
