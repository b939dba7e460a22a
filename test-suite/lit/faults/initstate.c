// random() keeps its state in an array that the loop reads.
//
// RUN: %same %s

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static double work(double x) {
  double s = 0;
  for (int k = 1; k <= 300; k++) s += sin(x * k) / k;
  return s;
}
static unsigned state[8];
int main(void) {
  initstate(1, (char *)state, sizeof state);
  for (int i = 0; i < 10000; i++) { // RUNS
    double y = work(random() % 1000);
    unsigned sum = 0; for (int k = 1; k < 8; k++) sum += state[k] * (unsigned)(k + fabs(y) * 10);
    printf("%u %.6f\n", sum, y);
  }
  return 0;
}
