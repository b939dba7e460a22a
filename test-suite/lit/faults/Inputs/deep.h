// Takes about a kilobyte of stack for each level.
#include <math.h>

static double deep(int depth, double x) {
  double local[128];
  for (int k = 0; k < 128; k++) local[k] = x + k;
  if (!depth) return sin(x);
  double below = deep(depth - 1, x + 1);
  return local[(int)fabs(below * 100) % 128] * 1e-6 + sin(below);
}
