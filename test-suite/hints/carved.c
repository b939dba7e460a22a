#include "../lit/Inputs/work.h"

/* Buffers in one allocation, at offsets that only a run knows. */
struct filter {
  int width;
  unsigned *places, *row, *sums;
};

NOINLINE void prepare(struct filter *filter, int width, int reach) {
  filter->width = width;
  filter->places = calloc(3 * width, sizeof(unsigned));
  filter->row = filter->places + width;
  filter->sums = filter->row + width;
  for (int k = 0; k < width; k++)
    filter->places[k] = k == 9 ? reach : k;
}

NOINLINE void run(struct filter *filter, int rows) {
  for (int y = 0; y < rows; y++) {
    for (int k = 0; k < filter->width; k++)
      filter->row[k] = y + k;
    for (int k = 0; k < filter->width; k++)
      filter->row[filter->places[(k + y) % filter->width]] = slow(filter->row[k]);
    for (int k = 0; k < filter->width; k++)
      filter->sums[filter->places[k] / 2] += filter->row[k];
  }
}

UNTOUCHED int main(int argc, char **argv) {
  static struct filter filter; /* below the heap, since the last piece has no end */
  int width = unknown(100);
  prepare(&filter, width, argc > 1 ? width + 3 : 3);
  run(&filter, 60);
  show(filter.sums, width * sizeof(unsigned));
}
