// A function that is entered again through a callback writes a variable of its outer call.
//
// RUN: seq 3000 > %t.in
// RUN: %same %s --stdin %t.in

#include "../Inputs/work.h"
static unsigned src[4000], res[4000];
static unsigned *shared;
static unsigned f(int mode, unsigned x);
static int cmp(const void *a, const void *b) {
  for (int i = 0; i < 4000; i++) { // REFUSED: not parallelised
    unsigned y = f(0, src[i]);
    res[i] = churn(churn(y + *shared));
  }
  return 0;
}
__attribute__((noinline, target("sse4.2"))) static unsigned f(int mode, unsigned x) {
  unsigned acc[2] = {1, 2};
  if (mode) {
    shared = acc;
    int two[2] = {0, 1};
    qsort(two, 2, 4, cmp);
    return acc[0];
  }
  x = churn(x);
  unsigned old = shared[x & 1];
  x = churn(x + old);
  shared[x & 1] = x;
  return x;
}
int main(void) {
  fill(src, 4000);
  printf("%u\n", f(unknown(1), 0));
  show(res, sizeof res);
}
