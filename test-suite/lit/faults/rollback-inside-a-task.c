// A rollback of the inner loop would restore all of `cells`, while the outer network's first heavy
// task is writing later columns.
//
// RUN: %cc %s -o %t.plain && %t.plain > %t.expected && rm -f %t.stats
// RUN: env KPN_OPTIONS=--force %kpn-cc -g %s -o %t
// RUN: for n in 3 8 16; do env KPN_WORKERS=$n KPN_STATS=%t.stats %t | cmp - %t.expected || exit; done
// RUN: grep '^run .* line=17 ' %t.stats

#include "../Inputs/work.h"

enum { FRAMES = 200, ROWS = 8, STEPS = 1000 };

static unsigned cells[ROWS][FRAMES];

int main(void) {
  unsigned sum = 0;
  for (int frame = 0; frame < FRAMES; frame++) {
    unsigned level = mix(frame);
    for (int row = 0; row < ROWS; row++) {
      for (int step = 0; step < STEPS / ROWS; step++)
        level = churn(churn(level));
      cells[row][frame] = level;
    }
    int step = 0;
    for (; step < STEPS; step++) {
      unsigned *cell = &cells[(sum = mix(sum)) % ROWS][frame];
      if (churn(churn(*cell = mix(*cell) + step)) % 512 == 0)
        break;
    }
    printf("%x\n", sum += step);
  }
  show(cells, sizeof cells);
}
