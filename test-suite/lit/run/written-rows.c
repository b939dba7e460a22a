// Rows behind a table of pointers are written at once, as long as they are apart. The argument makes
// two rows overlap in the first, a middle or the last batch, or all of them.
//
// RUN: %same %s --args=-1 --tsan
// RUN: %same %s --args=1
// RUN: %same %s --args=150
// RUN: %same %s --args=299
// RUN: %same %s --args=-2

#include "../Inputs/work.h"

enum { ROWS = 300, COLUMNS = 40 };

static UNTOUCHED unsigned **make_rows(int shared) {
  unsigned **rows = malloc(ROWS * sizeof *rows);
  for (int y = 0; y < ROWS; y++) {
    int overlaps = y > 0 && (y == shared || shared == -2);
    rows[y] = overlaps ? rows[y - 1] + 1 : calloc(COLUMNS + ROWS, sizeof **rows);
    fill(rows[y], COLUMNS);
  }
  return rows;
}

static UNTOUCHED void show_rows(unsigned **rows) {
  for (int y = 0; y < ROWS; y++)
    show(rows[y], COLUMNS * sizeof **rows);
}

NOINLINE void update(unsigned **rows, int height, int width) {
  for (int y = 0; y < height; y++) // GAINS
    for (int x = 0; x < width; x++)
      rows[y][x] = churn(rows[y][x] + y);
}

// The pivot's row is only read, and the rows have changed places.
NOINLINE void eliminate(unsigned **rows, int pivot, int height, int width) {
  for (int y = pivot + 1; y < height; y++) // GAINS
    for (int x = 0; x < width; x++)
      rows[y][x] -= churn(rows[pivot][x] ^ rows[y][x]);
}

int main(int argc, char **argv) {
  unsigned **rows = make_rows(atoi(argv[1]));
  update(rows, unknown(ROWS), unknown(COLUMNS));
  unsigned *first = rows[0];
  rows[0] = rows[149], rows[149] = first;
  eliminate(rows, unknown(0), unknown(ROWS), unknown(COLUMNS));
  show_rows(rows);
}
