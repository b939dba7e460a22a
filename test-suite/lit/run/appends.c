// The test is replicable, though it has several ways out. Only the append is serial.
//
// RUN: %same %s --tsan
// RUN: %kpn-cc -Rpass=kpn -c %s -o %t.o 2>&1 | FileCheck %s

#include "../Inputs/work.h"

static int is_smooth(unsigned n) {
  for (unsigned d = 2; d < 900; d++) {
    if (mix(n + d) % 4000 == 0)
      return 0;
    if (mix(n * d) % 9000 == 0)
      return 1;
  }
  return n & 1;
}

int main(void) {
  int n = unknown(3000), count = 0;
  unsigned *found = calloc(n, sizeof *found);
  // CHECK: [[#@LINE+1]]:3: remark: parallelised {{.*}} is_smooth (replicable
  for (int i = 0; i < n; i++) // GAINS
    if (is_smooth(i))
      found[count++] = i;
  printf("%d\n", count);
  show(found, n * sizeof *found);
}
