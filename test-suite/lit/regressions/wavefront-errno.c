// A wavefront sleeps between tiles, in the middle of a firing, and must not keep that errno.
//
// RUN: %same %s

#include "../Inputs/work.h"

enum { N = 150 };
double a[N][N];

NOINLINE void sweep(void) {
  for (int i = 1; i < N; i++) // GAINS
    for (int j = 1; j < N; j++)
      a[i][j] = log(a[i][j] + 2 + slow(a[i - 1][j] + a[i][j - 1] > 3) % 7);
}

int main(void) {
  errno = 0;
  sweep();
  printf("%d\n", errno);
  a[N - 1][9] = -100;
  sweep();
  printf("%d\n", errno);
}
