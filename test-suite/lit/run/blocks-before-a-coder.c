// Each block's transform leaves the serial coder, though an unbounded loop feeds the coder between them.
//
// RUN: %same %s
// RUN: %kpn-cc -g -Rpass=kpn -S -emit-llvm %s -o - 2>/dev/null | FileCheck %s
// CHECK:     define {{.*}}task2.body
// CHECK-NOT: @slow(
// CHECK:     {{^}}}

#include "../Inputs/work.h"

unsigned state;

static inline __attribute__((always_inline)) void code_block(unsigned seed) {
  for (unsigned symbols = slow(seed); symbols > 1; symbols = symbols % 3 ? symbols / 3 : symbols / 7)
    state = mix(state) + symbols;
}

int main(void) {
  for (int i = 0; i < 3000; i++) { // GAINS
    code_block(i);
    code_block(i + 5000);
    code_block(i + 10000);
  }
  show(&state, sizeof state);
}
