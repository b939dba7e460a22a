// A remark lists all that must go, and asking for it does not change the code.
//
// RUN: %kpn cc -O2 -g -Rpass-missed=kpn -fno-caret-diagnostics -c %s -o %t.asked.o 2>&1 | FileCheck %s
// RUN: %kpn cc -O2 -g --all-obstacles -Rpass-missed=kpn -c %s -o %t.all.o 2>&1 | FileCheck %s
// RUN: %kpn cc -O2 -g -c %s -o %t.plain.o
// RUN: objcopy --strip-all %t.asked.o && objcopy --strip-all %t.all.o && objcopy --strip-all %t.plain.o
// RUN: cmp %t.asked.o %t.plain.o && cmp %t.all.o %t.plain.o

#include "../Inputs/work.h"

void report(unsigned), tick(const char *);

// CHECK:     remark: not parallelised: the call of 'report'
// CHECK-SAME: also, the call of 'tick'
// CHECK-SAME: also, '{{left|right}}' is set at
// CHECK-SAME: also, '{{left|right}}' is set at
void chain(int n, unsigned left, unsigned right) {
  for (int i = 0; i < n; i++) {
    unsigned both = slow(slow(slow(slow(left + right))));
    left = both + 1;
    right = both ^ right;
    report(right);
    tick("chain");
  }
}

void has_a_network(unsigned *out, int n) {
  for (int i = 0; i < n; i++)
    out[i] = slow(i);
}
