// Once a cold path has lowered the size that is filled, the sequential loop reads what the network
// has left.
//
// RUN: seq 3000 > %t.in
// RUN: %same %s --stdin %t.in

#include "../Inputs/work.h"
#include <unistd.h>
static unsigned src[4000], res[4000];
int fill_n = 40;
int main(void) {
  fill(src, 4000);
  unsigned buf[128] = {0};
  int m = unknown(30);
  for (int i = 0; i < 4000; i++) { // RUNS
    int n = fill_n;
    for (int k = 0; k < n; k++)
      buf[k] = src[i] + k;
    for (int k = 0; k < m; k++)
      buf[k] = churn(buf[k]);
    unsigned h = 0;
    for (int k = 0; k < m; k++)
      h = mix(h + buf[k]);
    res[i] = h;
    if (i == 3000) {
      fill_n = 10;
      getpid();
    }
  }
  show(res, sizeof res);
}
