// The diamond of Bijlsma's Figure 7.2: a chain of four tasks, and a bypass from the first to the last.
#include "stages.h"

STAGE(t0, 200) // called twice
STAGE(t1, 400)
STAGE(t2, 400)
STAGE(t3, 400)

int main(void) {
  unsigned result = 0;
  for (int i = 0; i < ROUNDS; i++) {
    unsigned sw = t0(i);
    unsigned sx = t0(sw);
    unsigned sy = t1(sx);
    unsigned sz = t2(sy);
    result = t3(sz ^ sw);
  }
  printf("%08x\n", result);
}
