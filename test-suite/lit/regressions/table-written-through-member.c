// A table that the loop writes through a pointer in memory is no basis for an inspection.
//
// RUN: seq 3000 > %t.in
// RUN: %same %s --stdin %t.in

#include "../Inputs/work.h"
static int perm[64];
struct cur {
  int *at[2];
} cur;
static unsigned src[4000], res[4000];
__attribute__((noinline, target("sse4.2"))) static unsigned f(unsigned *tmp, const int *p, int n,
                                                              unsigned x) {
  for (int k = 0; k < n; k++)
    tmp[p[k & 63]] = churn(x + k);
  unsigned s = 0;
  for (int k = 0; k < n; k++)
    s = mix(s + tmp[k]);
  return s;
}
int main(void) {
  fill(src, 4000);
  int n = unknown(64);
  unsigned *tmp = calloc(n, 4);
  for (int k = 0; k < 64; k++)
    perm[k] = k * unknown(5) & 63;
  cur.at[0] = cur.at[1] = perm + unknown(0);
  for (int i = 0; i < 4000; i++) { // REFUSED: not parallelised
    if (i % 1000 == 0)
      cur.at[i / 1000 & 1] = perm;
    if (i % 100 == 99)
      *cur.at[src[i] & 1]++ = 7;
    res[i] = f(tmp, perm, n, src[i]);
  }
  show(res, sizeof res);
}
