// A shared object calls shape() through the PLT, and the program has its own.
//
// RUN: %kpn-cc -fPIC -shared -Rpass-missed=kpn %s -lm -o %t.so 2>&1 | FileCheck %s
// RUN: %cc %S/Inputs/interposed-main.c %t.so -lm -o %t && env KPN_WORKERS=2 %t | grep -x 4.546204353

#include <math.h>
double gain = 1;
/* A default that the program may replace. */
__attribute__((noinline)) double shape(double x) {
  double s = 0;
  for (int k = 1; k <= 300; k++) s += gain * sin(x * k) / k;
  return s;
}
void fill(double *out, int n) { for (int i = 0; i < n; i++) out[i] = shape(i); } // CHECK: :[[@LINE]]:{{.*}} 'shape' {{.*}} a linker may give it another body
