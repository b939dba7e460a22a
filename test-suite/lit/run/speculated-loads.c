// A row's pointer is loaded once for each iteration, although the program loads it only now and then.
//
// RUN: %same %s
// RUN: %kpn cc -O2 --force --scout=off --audit %s -o %t.audit && %t.audit

#include "../Inputs/work.h"

enum { COUNT = 3000, WIDTH = 16, FEW = 10 };

// That one load never gives null says nothing of the other.
static NOINLINE void some_missing(unsigned char **rows, const char *has, int count) {
  for (int i = 0; i < count; i++) { // RUNS
    unsigned x = i;
    for (int j = 0; j < 200; j++) {
      x = mix(mix(x) + j);
      if (has[i] && x % 3 == 0) {
        unsigned char *row = rows[i];
        if (!row)
          __builtin_unreachable();
        row[j % WIDTH] += x;
      }
      x = mix(mix(x) + j);
      if (x % 5 == 0 && rows[i])
        rows[i][j % WIDTH] ^= x;
    }
  }
}

unsigned char **few;
unsigned totals[64];

// The table ends before the loop does.
static NOINLINE void short_table(unsigned char **rows, int count, int length) {
  for (int i = 0; i < count; i++) { // GAINS
    unsigned x = i;
    for (int j = 0; j < 200; j++) {
      x = mix(mix(x) + j);
      if (i < length && x % 3)
        rows[i][j % WIDTH] += x;
    }
    totals[i % 64] += x;
  }
}

int main(void) {
  static unsigned char cells[COUNT][WIDTH];
  unsigned char **rows = calloc(COUNT, sizeof *rows);
  char *has = calloc(COUNT, 1);
  for (int i = 0; i < COUNT; i++)
    rows[i] = (has[i] = i % 4) ? cells[i] : NULL;
  some_missing(rows, has, unknown(COUNT));
  few = malloc(FEW * sizeof *few);
  for (int i = 0; i < FEW; i++)
    few[i] = cells[i];
  short_table(few, unknown(1000), unknown(FEW));
  show(cells, sizeof cells);
  show(totals, sizeof totals);
}
