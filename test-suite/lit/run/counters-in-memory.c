// A global counter that an inner loop raises now and then is a reduction.
//
// RUN: %same %s --tsan
// RUN: %kpn cc -O2 --force --scout=off --audit %s -o %t.audit && %t.audit

#include "../Inputs/work.h"

int births;

static NOINLINE void count_births(int rows, int columns) {
  for (int i = 0; i < rows; i++) { // RUNS
    unsigned x = i;
    for (int j = 0; j < columns; j++)
      if ((x = mix(mix(x) + j)) % 3 == 0)
        births++;
  }
}

int main(void) {
  births = unknown(7);
  count_births(unknown(3000), unknown(200));
  printf("%d\n", births);
}
