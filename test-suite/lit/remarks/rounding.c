// Floating point that a task might round differently.
//
// RUN: %kpn-cc -fno-math-errno -fveclib=libmvec -Rpass-missed=kpn -c %s -o %t.o 2>&1 | FileCheck %s
// RUN: %kpn cc -O2 -flto -Rpass-missed=kpn %s -lm -o %t 2>&1 | FileCheck %s --check-prefix=LTO
// RUN: %kpn-cc -fno-math-errno -Rpass=kpn -c %s -o %t.o 2>&1 | FileCheck %s --check-prefix=REMEDY
// RUN: %kpn cc -O2 -flto -DGAMMA=2.2f -Rpass=kpn %s -lm -o %t 2>&1 | FileCheck %s --check-prefix=REMEDY

#include <math.h>

#ifndef GAMMA
#define GAMMA gamma
#endif

__attribute__((noinline)) void curve(float *a, int n, float gamma) {
  // REMEDY: :[[@LINE+3]]:3: {{(remark: )?}}parallelised
  // CHECK: :[[@LINE+2]]:3: remark: not parallelised: {{.*}} vector library{{.*}} -fveclib
  // LTO: :[[@LINE+1]]:3: not parallelised: link-time inlining may bring a constant{{.*}}; write the constant
  for (int i = 0; i < n; i++)
    a[i] = powf(a[i], GAMMA);
}

int main(int argc, char **argv) {
  static float a[1000];
  curve(a, 500 * argc, 2);
  curve(a, 400 * argc, argc);
  return a[argc];
}
