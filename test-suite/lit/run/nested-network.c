// A serial task that limits the rate runs a network of its own on the idle workers.
//
// RUN: %kpn-cc -Rpass=kpn %s -o %t 2>&1 | FileCheck %s
// RUN: %same %s
// RUN: %cc %s -o %t.plain && %t.plain > %t.expected && rm -f %t.stats
// RUN: env KPN_OPTIONS=--force %kpn-cc -g %s -o %t
// RUN: env KPN_WORKERS=16 KPN_STATS=%t.stats %t | cmp - %t.expected
// RUN: grep -c '^run tasks=2' %t.stats | FileCheck %s --check-prefix=INNER
// INNER: {{^[1-9][0-9]}}

#include "../Inputs/work.h"

enum { FRAMES = 40, PIXELS = 1000 };

static unsigned background[PIXELS];

int main(void) {
  unsigned noise = 1;
  // CHECK: [[@LINE+1]]:3: remark: parallelised this loop into {{.*}}serial
  for (int frame = 0; frame < FRAMES; frame++) { // RUNS
    unsigned pixels[PIXELS], level = noise = mix(noise);
    for (int p = 0; p < PIXELS; p++)
      pixels[p] = level = churn(churn(churn(level)));
    unsigned sum = background[frame];
    // CHECK: [[@LINE+1]]:5: remark: parallelised {{.*}}replicable{{.*}}inside a serial task
    for (int p = 0; p < PIXELS; p++)
      background[p] = churn(background[p] + pixels[p] + sum);
    printf("%x\n", sum);
  }
  show(background, sizeof background);
}
