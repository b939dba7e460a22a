// RUN: %refused-as ErrnoOrder

#include <math.h>

double nest(int n, int m) {
  double first = 2, second = 3;
  // CHECK:      :[[@LINE+2]]:3: remark: not parallelised: several stages may set errno inside deeply
  // CHECK-SAME: nested loops; compile with -fno-math-errno
  for (int i = 0; i < n; i++)
    for (int a = 0; a < m; a++)
      for (int b = 0; b < m; b++)
        for (int c = 0; c < m; c++)
          for (int d = 0; d < m; d++) {
            first = log(pow(first, 1.5) + d);
            second = log(pow(second, 1.5) + first);
          }
  return second;
}
