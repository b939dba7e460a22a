// Under seccomp even asking for the time may be fatal, so a file that turns it on is left alone.
//
// RUN: %cc -c %s -o %t.plain.o
// RUN: %kpn-cc -Rpass-missed=kpn -c %s -o %t.o 2>&1 | FileCheck %s
// RUN: cmp %t.o %t.plain.o
// CHECK: not parallelised: this file installs a seccomp filter

#include <math.h>
#include <stdio.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
static double work(double x) {
  double s = 0;
  for (int k = 1; k <= 300; k++) s += sin(x * k) / k;
  return s;
}
static double a[10000];
int main(void) {
  if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT)) { perror("prctl"); return 2; }
  for (int i = 0; i < 10000; i++) a[i] = work(i);
  char text[40];
  write(1, text, snprintf(text, sizeof text, "%.9f\n", a[9999]));
  syscall(SYS_exit, 0);
}
