// A pointer from another file is the address of errno, which log sets.
//
// RUN: %cc -c %S/Inputs/errno-pointer-main.c -o %t.o
// RUN: %same %s --flags="-Wno-unused-command-line-argument %t.o"

#include <math.h>
static double work(double x) {
  double s = 0;
  for (int k = 1; k <= 300; k++) s += sin(x * k) / k;
  return s;
}
int count(double *a, int n, int *error) { int bad = 0; for (int i = 0; i < n; i++) { double y = log(work(i)); a[i] = y; bad += *error != 0 && y < 9; } return bad; } // IDLE
