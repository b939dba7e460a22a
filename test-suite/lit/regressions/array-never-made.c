// An array that the loop never makes must not overflow a small stack.
//
// RUN: seq 3000 > %t.in
// RUN: %same %s --stdin %t.in

#include "../Inputs/work.h"
#include <pthread.h>
static unsigned src[4000], res[4000];
static int N;
static void *run(void *arg) {
  int n = N;
  for (int i = 0; i < 4000; i++) {
    unsigned h = churn(src[i]);
    if (n <= 256) {
      unsigned t[n];
      for (int k = 0; k < n; k++)
        t[k] = h + k;
      for (int k = 0; k < n; k++)
        h = churn(h + t[n - 1 - k]);
    }
    res[i] = h;
  }
  return 0;
}
int main(void) {
  fill(src, 4000);
  N = unknown(200000);
  pthread_attr_t a;
  pthread_attr_init(&a);
  pthread_attr_setstacksize(&a, 256 << 10);
  pthread_t t;
  pthread_create(&t, &a, run, 0);
  pthread_join(t, 0);
  show(res, sizeof res);
}
