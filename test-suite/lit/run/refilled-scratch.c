// Each iteration fills a buffer and then follows the data in it. That makes it scratch only if the fill
// reaches its end.
//
// RUN: %same %s --tsan

#include "../Inputs/work.h"

enum { UNITS = 300 };

static unsigned results[UNITS];

static inline __attribute__((always_inline)) unsigned walk(unsigned *marks, int filled, int size,
                                                           unsigned x) {
  for (int k = 0; k < filled; k++)
    marks[k] = k;
  for (int k = 0; k < 20; k++)
    x = marks[x % size] += slow(x);
  return x;
}

static NOINLINE void of_constant_size(int size) {
  unsigned *marks = malloc(50 * sizeof *marks);
  for (int i = 0; i < UNITS; i++) // GAINS
    results[i] += walk(marks, 50, size, i);
  free(marks);
}

static NOINLINE void whole(int size) {
  unsigned *marks = malloc(size * sizeof *marks);
  for (int i = 0; i < UNITS; i++) // GAINS
    results[i] += walk(marks, size, size, i);
  free(marks);
}

static NOINLINE void in_part(int filled, int size) {
  unsigned *marks = calloc(size, sizeof *marks);
  for (int i = 0; i < UNITS; i++) // IDLE
    results[i] += walk(marks, filled, size, i);
  free(marks);
}

int main(void) {
  of_constant_size(unknown(50));
  whole(unknown(70));
  in_part(unknown(69), unknown(70));
  show(results, sizeof results);
}
