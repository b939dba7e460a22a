// Reading an unbuffered stream flushes a terminal's stdout, which glibc marks as line-buffered only
// at its first write.
//
// RUN: seq 800 > %t.in
// RUN: %cc %S/Inputs/terminal.c -o %t.terminal
// RUN: %cc %s -lm -o %t.plain && %t.terminal %t.plain < %t.in > %t.expected
// RUN: FileCheck %s --input-file=%t.expected
// RUN: env KPN_OPTIONS=--force %kpn-cc -Rpass=kpn %s -lm -o %t 2>&1 | grep remark
// RUN: env KPN_WORKERS=2 %t.terminal %t < %t.in | cmp - %t.expected
// CHECK: Eout{{[-0-9.]+}} Eout

#include <math.h>
#include <stdio.h>
static double work(double x) {
  double s = 0;
  for (int k = 1; k <= 300; k++) s += sin(x * k) / k;
  return s;
}
int main(void) {
  setvbuf(stdin, 0, _IONBF, 0);
  int c, n = 0;
  while ((c = getchar()) != EOF) {
    double y = work(c + n);
    if (++n > 2000) { printf("out%.2f ", y); }
    if (n > 2000) fputs("E", stderr);
  }
}
