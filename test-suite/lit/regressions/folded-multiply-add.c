// Guards against fusing a multiply-add whose operands become constants only in a task.
//
// RUN: %same %s

#include "../Inputs/work.h"

double out[500];

static NOINLINE void get(double *a, double *b, int i) {
  out[i] = slow(i);
  *a = 0.1;
  *b = 10.0;
}

int main(void) {
  for (int i = 0, n = unknown(500); i < n; i++) { // RUNS
    double a, b;
    get(&a, &b, i);
    out[i] *= a * b - 1.0;
  }
  show(out, sizeof out);
}
