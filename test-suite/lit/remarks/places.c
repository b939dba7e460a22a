// A loop that has lost its place, a task's lines in a header, and a hot loop that is too short.
//
// RUN: %kpn-cc -g -Rpass=kpn -Rpass-missed=kpn -fno-caret-diagnostics -c %s -o %t.o 2>&1 | FileCheck %s

#include "../Inputs/work.h"

extern volatile int is_done;
unsigned state, out[1000];

void forever(int is_wanted) {
  if (is_wanted)
    // CHECK: :[[@LINE+1]]:5: remark: not parallelised
    for (;;) {
      for (int k = 0; k < 300; k++)
        state = mix(state) + k;
      if (is_done)
        return;
    }
}

void stages(int n) {
  unsigned first = 1, second = 2;
  // CHECK: :[[@LINE+1]]:3: remark: parallelised this loop into [[#]] tasks; {{[^;]*}}work.h:10{{[0-9-]+}}
  for (int i = 0; i < n; i++) {
    first = churn(first);
    second = churn(second + first);
  }
  state = second;
}

int main(int argc, char **argv) {
  // CHECK: :[[@LINE+1]]:3: remark: not parallelised: it has at most 200 iterations, and they take about
  for (int k = 0; k < 200; k++)
    out[k] = out[k / 2] * argc + 1;
}
