// Bijlsma's Figure 7.4. `sx` is written backwards, so channels that are sized one by one deadlock.
#include "stages.h"

STAGE(f0, 400)
STAGE(f1, 400)
STAGE(f2, 400)

enum { N = 10 };

int main(void) {
  unsigned result = 0;
  for (int round = 0; round < ROUNDS; round++) {
    unsigned sx[N], sy[N], sz[N];
#pragma nounroll
    for (int i = 0; i < N; i++) {
      unsigned value = f0(round + i);
      sx[N - 1 - i] = value >> 16;
      sy[i] = value;
    }
#pragma nounroll
    for (int i = 0; i < N; i++)
      sz[i] = f1(sy[i]);
#pragma nounroll
    for (int i = 0; i < N; i++)
      result = f2(sz[i] + sx[i]);
  }
  printf("%08x\n", result);
}
