// A gate leaves a program room on its stack: large variables go on sharing their slot, and the frames
// of a deep recursion keep their size. Neither loop gets a scout, and the one with small variables does.
//
// RUN: %cc %s -o %t.plain && (ulimit -s 8192 && %t.plain > %t.expected)
// RUN: env KPN_OPTIONS='--scout=only --force' %kpn-cc -Rpass=kpn %s -o %t 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not='stack.c:{{.*}}scouted'
// RUN: (ulimit -s 8192 && env KPN_WORKERS=2 %t) | cmp - %t.expected
#include "Inputs/stages.h"

#define STAGE(words)                                                                               \
  {                                                                                                \
    unsigned scratch[words];                                                                       \
    transform(scratch + words - WORDS, total);                                                     \
    total += code(scratch + words - WORDS);                                                        \
  }

static unsigned total;

static NOINLINE void visit(int depth) {
  for (int child = 0; child < unknown(depth > 0); child++) {
    visit(depth - 1);
    total += slow(total);
  }
}

static NOINLINE void large(void) {
  for (int frame = 0; frame < unknown(FRAMES); frame++) {
    STAGE(600000) STAGE(600000) STAGE(600000) STAGE(600000)
  }
}

int main(void) {
  visit(150000);
  large();
  // CHECK: stack.c:[[@LINE+1]]:3: remark: scouted
  for (int frame = 0; frame < unknown(FRAMES); frame++) {
    STAGE(600) STAGE(600)
  }
  printf("%08x\n", total);
}
