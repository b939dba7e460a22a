// Strips may start with input and end with output. Both at once need a regular file to read from.
// errno ends as the last nest that sets it leaves it.
//
// RUN: %same %s --stdin=%S/../run/lanes.c --tsan
// RUN: env KPN_OPTIONS=--cores=2 %same %s --stdin=%S/../run/lanes.c
// RUN: %kpn cc -O2 --force -Rpass=kpn %s -o %t -lm 2>&1 | FileCheck %s
// RUN: %cc %s -o %t.plain -lm && cat %s | %t.plain > %t.expected
// RUN: cat %s | env KPN_WORKERS=2 KPN_STATS=%t.stats %t | cmp %t.expected
// RUN: not grep 'line=22 ' %t.stats

#include "../Inputs/work.h"

enum { ROWS = 40, COLUMNS = 30 };

static unsigned in[ROWS][COLUMNS], out[ROWS][COLUMNS];
static double roots[ROWS][COLUMNS], logs[ROWS][COLUMNS];

NOINLINE static void filter(void) {
  // CHECK: strips.c:[[@LINE+3]]:{{.*}} strip by strip{{.*}} 'out' shrinks
  // CHECK-SAME: it needs its input to be a regular file

  for (int y = 0; y < ROWS; y++) // RUNS
    for (int x = 0; x < COLUMNS; x++)
      in[y][x] = getchar();
  for (int y = 1; y < ROWS; y++)
    for (int x = 0; x < COLUMNS; x++)
      out[y][x] = slow(in[y - 1][x] + in[y][x]);
  for (int y = 1; y < ROWS; y++)
    for (int x = 0; x < COLUMNS; x++)
      printf("%x\n", out[y][x]);
}

NOINLINE static double fail_twice(int late, int early) {
  for (int y = 0; y < ROWS; y++) // RUNS
    for (int x = 0; x < COLUMNS; x++)
      roots[y][x] = sqrt(y == late ? -1.0 - x : x);
  for (int y = 0; y < ROWS; y++)
    for (int x = 0; x < COLUMNS; x++)
      logs[y][x] = log(y == early ? x : roots[y][x] + 1);
  return logs[late - 1][early];
}

int main(int argc, char **argv) {
  filter();
  errno = 0;
  double some = fail_twice(ROWS - argc, argc);
  printf("%a %d\n", some, errno == ERANGE);
}
