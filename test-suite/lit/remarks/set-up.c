// Set-up on first use is named as such, and the read that ends the loop is not blamed for it.
//
// RUN: %kpn-cc -g -Rpass-missed=kpn -fno-caret-diagnostics -c %s -o %t.o 2>&1 | FileCheck %s

#include "../Inputs/work.h"

void prepare(unsigned *);
static unsigned table[256];
static int is_ready;

unsigned filter(FILE *in, const short **rows) {
  unsigned sample, sum = 0;
  // CHECK:     :[[@LINE+2]]:3: remark: not parallelised: the test at line [[@LINE+4]] may lead to {{.*}} set-up on first use
  // CHECK-NOT: the exit at line [[@LINE+1]]
  while (fread(&sample, sizeof sample, 1, in) == 1) {
    unsigned x = slow(slow(slow(*rows[sample])));
    if (x > 9 && !is_ready) {
      prepare(table);
      is_ready = 1;
    }
    sum += table[x % 256];
  }
  return sum;
}
