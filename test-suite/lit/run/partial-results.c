// Each batch has its own sum, extreme or histogram. They are merged in order, so ties go to the first
// index, and nothing past an exit in the first, a middle or the last batch counts.
//
// RUN: %same %s --args=-1 --tsan
// RUN: %same %s --args=9
// RUN: %same %s --args=201
// RUN: %same %s --args=399
// RUN: %kpn-cc -g -Rpass-missed=kpn -c %s -o %t.o 2>&1 | FileCheck %s

#include "../Inputs/work.h"

enum { ROWS = 400, COLUMNS = 2000 };

static unsigned image[ROWS][COLUMNS], counts[256];

NOINLINE void totals(int stop) {
  unsigned long sum = 7;
  unsigned product = 3, any = 0, all = -1, parity = 0;
  for (int y = 0; y < ROWS && y != stop; y++) // GAINS
    for (int x = 0; x < COLUMNS; x++) {
      unsigned v = mix(mix(image[y][x]));
      sum += v, product *= v | 1, any |= v >> 9 & v, all &= v | 0xf0f, parity ^= v;
    }
  printf("%lx %x %x %x %x\n", sum, product, any, all, parity);
}

NOINLINE void first_peak(int stop) {
  int most = -1, row = -1, column = -1;
  for (int y = 0; y < ROWS && y != stop; y++) // GAINS
    for (int x = 0; x < COLUMNS; x++) {
      int v = mix(mix(image[y][x])) % 5000;
      if (v > most)
        most = v, row = y, column = x;
    }
  printf("%d at %d, %d\n", most, row, column);
}

NOINLINE void histogram(int stop) {
  for (int y = 0; y < ROWS; y++) { // GAINS
    if (mix(y) == mix(stop))
      break;
    for (int x = 0; x < COLUMNS; x++)
      counts[mix(image[y][x]) >> 24]++;
  }
  show(counts, sizeof counts);
}

// The running total is seen, so it is no reduction.
NOINLINE void running_total(void) {
  unsigned sum = 0;
  // CHECK: [[#@LINE+1]]:3: remark: not parallelised: 'sum'
  for (int y = 0; y < ROWS; y++) // RUNS
    for (int x = 0; x < COLUMNS; x++)
      image[y][x] = sum += mix(image[y][x] + (sum >> 3));
  show(image, sizeof image);
}

int main(int argc, char **argv) {
  int stop = atoi(argv[1]);
  fill(image[0], ROWS * COLUMNS);
  totals(stop);
  first_peak(stop);
  histogram(stop);
  running_total();
}
