// A program may have its own `sysconf`. Only a run without KPN_WORKERS counts the machine's cores.
//
// RUN: %same %s
// RUN: %cc %s -lm -o %t.plain && %t.plain > %t.expected
// RUN: %kpn-cc %s -lm -o %t && %t | cmp - %t.expected

#include <math.h>
#include <stdio.h>
static double work(double x) {
  for (int k = 0; k < 300; k++) x = sin(x) + 1.0 / (k + 2);
  return x;
}
struct { int rows; double gain; } sysconf = {20000, 0.5}; /* the system's configuration */
static double a[20000];
int main(void) {
  for (int i = 0; i < sysconf.rows; i++) a[i] = sysconf.gain * work(i); // GAINS
  printf("%.9f\n", a[19999]);
  return 0;
}
