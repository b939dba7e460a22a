// A transformed loop's remark names its tasks in order, with their shares and the bound.
//
// RUN: %kpn-cc -g -Rpass=kpn -fno-caret-diagnostics -c %s -o %t.o 2>&1 | FileCheck %s

#include "../Inputs/work.h"

static NOINLINE unsigned transform(unsigned x) { return slow(slow(slow(x))); }

void stream(unsigned state, int n) {
  // CHECK:      :[[@LINE+4]]:3: remark: parallelised this loop into [[#]] tasks;
  // CHECK-SAME: (serial, [[#]]%) -> transform (replicable, [[#]]%) -> printf (serial, [[#]]%);
  // CHECK-SAME: estimated speed-up {{[12]\.[0-9]}}x on 2 cores,
  // CHECK-SAME: bound {{[0-9]+\.[0-9]}}x [-Rpass=kpn]
  for (int i = 0; i < n; i++) {
    state = mix(state);
    printf("%x\n", transform(state));
  }
}

void guarded(unsigned *out, const unsigned *in, int n) {
  // CHECK: :[[@LINE+1]]:3: remark: parallelised {{.*}}; pointers and sizes are checked on entry
  for (int i = 0; i < n; i++)
    out[i] = slow(in[i]);
}

int search(unsigned wanted, int n) {
  // CHECK: :[[@LINE+1]]:3: remark: parallelised {{.*}}; work past an exit is undone
  for (int i = 0; i < n; i++)
    if (churn(i) == wanted)
      return i;
  return -1;
}
