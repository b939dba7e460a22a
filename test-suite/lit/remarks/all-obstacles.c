// RUN: %kpn cc -O2 -g --all-obstacles -Rpass-missed=kpn -fno-caret-diagnostics -c %s -o %t.all.o 2>&1 | FileCheck %s
// RUN: %kpn cc -O2 -g -Rpass-missed=kpn -fno-caret-diagnostics -c %s -o %t.first.o 2>&1 | not grep also
// RUN: cmp %t.all.o %t.first.o

#include "../Inputs/work.h"

void report(unsigned), tick(void);

// CHECK:     remark: not parallelised: the call of 'report'
// CHECK-SAME: also, the call of 'tick'
// CHECK-SAME: also, '{{left|right}}' is set at
// CHECK-SAME: also, '{{left|right}}' is set at
void chain(int n, unsigned left, unsigned right) {
  for (int i = 0; i < n; i++) {
    report(i);
    unsigned both = slow(left + right);
    left = both + 1;
    right = both ^ right;
    tick();
  }
}
