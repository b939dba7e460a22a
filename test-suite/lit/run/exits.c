// Each exit protocol leaves the sequential values in variables and memory.
//
// RUN: %same %s --tsan
// RUN: env KPN_OPTIONS='--force --dump' %kpn-cc -c %s -o %t.o 2>&1 | FileCheck %s

#include "../Inputs/work.h"

unsigned in[1000], out[1000];

// CHECK-LABEL: == loop in limit
// CHECK: Limit
NOINLINE void limit(int n) {
  unsigned last = 0;
  for (int i = 0; i < n; i++) // GAINS
    last = out[i] = slow(in[i]);
  printf("%x\n", last);
}

// CHECK-LABEL: == loop in first
// CHECK-NOT: {{Limit|Late}}
NOINLINE void first(unsigned sentinel) {
  unsigned i, sum = 0;
  for (i = 0;; i++) { // GAINS
    sum += slow(i);
    if (in[i] == sentinel)
      break;
    out[i] = slow(sum);
  }
  printf("%u %x\n", i, sum);
}

// CHECK-LABEL: == loop in late
// CHECK: exit{{.*}}: Late
NOINLINE void late(unsigned wanted, int n) {
  unsigned state = 1, x = 0;
  int i;
  for (i = 0; i < n; i++) { // GAINS
    state = mix(state);
    x = churn(state + i);
    if (x == wanted)
      break;
    out[i] = x;
  }
  printf("%d %x %x\n", i, state, x);
}

int main(void) {
  fill(in, 1000);
  limit(unknown(1000));
  show(out, sizeof out);
  first(in[700]);
  show(out, sizeof out);
  late(0, unknown(1000));
  show(out, sizeof out);
  unsigned wanted = out[617];
  memset(out, 0, sizeof out);
  late(wanted, unknown(1000));
  show(out, sizeof out);
}
