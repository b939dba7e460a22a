// Two tasks each write half of an array, and two more read all of it.
#include "stages.h"

STAGE(even, 200)
STAGE(odd, 200)
STAGE(left, 100)
STAGE(right, 100)

enum { N = 32 };

int main(void) {
  unsigned a = 0, b = 0;
  for (int round = 0; round < ROUNDS / 10; round++) {
    unsigned block[N];
#pragma nounroll
    for (int i = 0; i < N; i += 2)
      block[i] = even(round);
#pragma nounroll
    for (int i = 1; i < N; i += 2)
      block[i] = odd(round);
#pragma nounroll
    for (int i = 0; i < N; i++)
      a = left(block[i]);
#pragma nounroll
    for (int i = 0; i < N; i++)
      b = right(block[i]);
  }
  printf("%08x %08x\n", a, b);
}
