// One loop is too large in itself. Many small ones, each with a large callee, are too much for a
// file.
//
// RUN: %cc -gline-tables-only -Xclang -disable-llvm-passes -c -emit-llvm %s -o %t.bc
// RUN: %kpn-opt -passes='function(sroa),kpn' -pass-remarks-missed=kpn -disable-output %t.bc \
// RUN:   -pass-remarks-output=%t.yaml 2>&1 | FileCheck %s
// RUN: grep -q 'Name: *TooLarge$' %t.yaml
// RUN: grep -q 'Name: *OverBudget$' %t.yaml
// RUN: env KPN_OPTIONS=--effort=100 %kpn-opt -passes='function(sroa),kpn' -disable-output %t.bc \
// RUN:   -pass-remarks-output=%t.more.yaml
// RUN: not grep -q 'Name: *OverBudget$' %t.more.yaml
// RUN: grep -q 'Name: *Dependence$' %t.more.yaml

#define FOUR(x) x x x x
#define THOUSAND_STEPS FOUR(FOUR(FOUR(FOUR(FOUR(x = (x ^ x >> 15) * 5 + x / 3;)))))

unsigned huge(unsigned x, int n) {
  // CHECK: :[[@LINE+1]]:3: not parallelised: its body is too large to analyse
  for (int i = 0; i < n; i++) {
    FOUR(THOUSAND_STEPS THOUSAND_STEPS)
  }
  return x;
}

static void large(unsigned *state) {
  unsigned x = *state;
  THOUSAND_STEPS THOUSAND_STEPS THOUSAND_STEPS
  *state = x;
}

void many(unsigned *state, int n) {
#define LOOP for (int i = 0; i < n; i++) large(state);
  // The first has a trial, which finds what more steps would only have come to.
  // CHECK: :[[@LINE+2]]:{{[0-9]+}}: not parallelised: 'state' is written
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: not parallelised: the budget of steps for this file, which --effort
  FOUR(LOOP) LOOP LOOP
}

static unsigned small(unsigned x) { return x * x + 1; }

// It looks the shortest, but comes to the most code, as the main loop of a large program does.
void wide(unsigned *state, int n) {
  // CHECK: :[[@LINE+1]]:3: not parallelised: 'state' is written
  for (int i = 0; i < n && i < 64; i++) {
    large(state);
    *state = small(*state);
  }
}
