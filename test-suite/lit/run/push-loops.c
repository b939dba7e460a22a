// A cut crosses a loop with no bound, whose trips are counted. A call brings far more frames than
// were assumed never, in the first, a middle or the last iteration, or in every one.
//
// RUN: %same %s --args=-1
// RUN: %same %s --args=0
// RUN: %same %s --args=100
// RUN: %same %s --args=199
// RUN: %same %s --args=-2
// RUN: env KPN_OPTIONS=--cores=2 %same %s --args=100
// RUN: %kpn cc -O2 -Rpass=kpn -c %s -o %t.o 2>&1 | FileCheck %s
// CHECK: parallelised this loop {{.*}} buffers grow with the trips

#include "../Inputs/work.h"

enum { CALLS = 200, FRAME = 12 };

static struct {
  int fill;
  unsigned next, sum, frame[FRAME];
} coder;

static void push(int count) {
  while (count > 0) {
    int taken = FRAME - coder.fill < count ? FRAME - coder.fill : count;
    for (int i = 0; i < taken; i++)
      coder.frame[coder.fill + i] = coder.next = mix(coder.next);
    coder.fill += taken, count -= taken;
    if (coder.fill == FRAME) {
      for (int i = 0; i < FRAME; i++)
        coder.sum = mix(coder.sum + churn(coder.frame[i]));
      printf("%x\n", coder.sum);
      coder.fill = 0;
    }
  }
}

int main(int argc, char **argv) {
  int burst = atoi(argv[1]);
  for (int call = 0; call < CALLS; call++) // GAINS
    push(call == burst ? 3000 : burst == -2 ? 200 + call : call % 40);
}
