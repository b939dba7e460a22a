// The writes of 'row' cover its reads only while the width stays the same. In the second call it
// does not, so the sequential loop reads what the first call left.
//
// RUN: %same %s

#include "../Inputs/work.h"
#include <stdio.h>

struct shape {
  int width;
} shape = {64};
static unsigned row[64];

NOINLINE static void run(int count, struct shape *shape, int *out) {
  for (int i = 0; i < count; i++) { // RUNS
    for (int k = 0; k < shape->width; k++)
      row[k] = churn(i + k);
    out[i] = 64;
    unsigned sum = 0;
    for (int k = 0; k < shape->width; k++)
      sum = sum * 3 + row[k];
    out[i] = sum & 31;
  }
}

int results[200];
struct shape *volatile given = &shape;
int *volatile out = results;

int main(void) {
  run(unknown(200), given, out);
  show(results, sizeof results);
  shape.width = 2;
  out = &shape.width;
  run(unknown(1), given, out);
  printf("%d\n", shape.width);
}
