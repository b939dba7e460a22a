// The points of one colour depend only on those of the other, in each way of writing that down. A table
// of rows is such a grid only while its rows are distinct.
//
// RUN: %same %s --tsan

#include "../Inputs/work.h"

enum { N = 67 };

static unsigned grid[N][N], *rows[N];

#define RELAX(at) at(i, j) = slow(at(i - 1, j) + at(i + 1, j) + at(i, j - 1) + at(i, j + 1))
#define DECLARED(i, j) grid[i][j]
#define FLAT(i, j) u[(i) * n + (j)]
#define TABLE(i, j) u[i][j]

static NOINLINE void by_remainder(int colour) {
  for (int i = 1; i < N - 1; i++) // GAINS
    for (int j = 1 + (i + colour) % 2; j < N - 1; j += 2)
      RELAX(DECLARED);
}

// Only once the dividend is no longer negative.
static NOINLINE void by_negative_remainder(int colour) {
  for (int i = 1; i < N - 1; i++) // RUNS
    for (int j = 2 + (i + colour) % 2; j < N - 1; j += 2)
      RELAX(DECLARED);
}

static NOINLINE void by_mask(unsigned *u, int n, int colour) {
  for (int i = 1; i < n - 1; i++) // GAINS
    for (int j = 1 + ((i + colour) & 1); j < n - 1; j += 2)
      RELAX(FLAT);
}

static NOINLINE void by_test(unsigned *u, int n, int colour) {
  for (int i = 1; i < n - 1; i++) // GAINS
    for (int j = 1; j < n - 1; j++)
      if ((i + j) % 2 == colour)
        RELAX(FLAT);
}

#define SWEEP_ROWS                                                                                 \
  for (int j = 1 + (i + colour) % 2; j < n - 1; j += 2)                                            \
  RELAX(TABLE)

static NOINLINE void in_table(unsigned **u, int n, int colour) {
  for (int i = 1; i < n - 1; i++) // GAINS
    SWEEP_ROWS;
}

static NOINLINE void in_overlapping_rows(unsigned **u, int n, int colour) {
  for (int i = 1; i < n - 1; i++) // IDLE
    SWEEP_ROWS;
}

static UNTOUCHED void lay_out(int step) {
  for (int i = 0; i < N; i++)
    rows[i] = grid[i * step % N];
}

int main(void) {
  int n = unknown(N);
  fill(*grid, N * N);
  by_remainder(unknown(1));
  by_negative_remainder(unknown(-20));
  by_mask(*grid, n, unknown(0));
  by_test(*grid, n, unknown(1));
  lay_out(1);
  in_table(rows, n, unknown(0));
  lay_out(5);
  in_table(rows, n, unknown(1));
  rows[30] = rows[31] + 1;
  in_overlapping_rows(rows, n, unknown(0));
  show(grid, sizeof grid);
}
