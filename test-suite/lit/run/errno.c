// Two tasks set errno, and the last to do so in program order wins.
//
// RUN: %same %s

#include "../Inputs/work.h"

NOINLINE void work(int domain_error_at, int range_error_at, int n) {
  unsigned first = 1, second = 2;
  errno = 0;
  for (int i = 0; i < n; i++) { // GAINS
    first = slow(first + isnan(log(i == domain_error_at ? -1.0 : first + 1.0)));
    second = slow(second + first + !isfinite(exp(i == range_error_at ? 1e9 : second % 8)));
  }
  printf("%x %d\n", second, errno);
}

int main(void) {
  int n = unknown(400);
  work(-1, -1, n);
  work(200, 201, n);
  work(201, 200, n);
  work(200, 200, n);
}
