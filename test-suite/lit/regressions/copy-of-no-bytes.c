// A copy of no bytes does not make its iteration the last one to write the buffer.
//
// RUN: seq 3000 > %t.in
// RUN: %same %s --stdin %t.in

#include "../Inputs/work.h"
static unsigned res[4000];
static unsigned keep[64];
int main(void) {
  size_t n = unknown(256);
  unsigned buf[64];
  for (int i = 0; i < 4000; i++) { // RUNS
    size_t got = fread(buf, n, 1, stdin);
    memcpy(keep, buf, n * got);
    res[i] = churn(i + got);
  }
  show(res, sizeof res);
  show(keep, sizeof keep);
}
