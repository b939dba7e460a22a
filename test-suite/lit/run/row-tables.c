// float ** rows run as a network if they are apart or interleaved, and not if they overlap.
//
// RUN: %same %s

#include "../Inputs/work.h"

enum { HEIGHT = 60, WIDTH = 16 };

#define BLEND(y)                                                                                   \
  for (int x = 0; x < width; x++)                                                                  \
  out[y][x] = slow(in[y][x] + x + y) % 1000

NOINLINE void apart(float **out, float **in, int height, int width) {
  for (int y = 0; y < height; y++) // GAINS
    BLEND(y);
}

NOINLINE void interleaved(float **out, float **in, int height, int width) {
  for (int y = 0; y < height; y++) // GAINS
    BLEND(y);
}

NOINLINE void overlapping(float **out, float **in, int height, int width) {
  for (int y = 0; y < height; y++) // IDLE
    BLEND(y);
}

static UNTOUCHED float **rows(float *first, int stride) {
  float **table = malloc(HEIGHT * sizeof *table);
  for (int y = 0; y < HEIGHT; y++)
    table[y] = first + y * stride;
  return table;
}

int main(void) {
  static float pool[2 * HEIGHT * WIDTH];
  int height = unknown(HEIGHT), width = unknown(WIDTH);
  apart(rows(pool, WIDTH), rows(pool + HEIGHT * WIDTH, WIDTH), height, width);
  interleaved(rows(pool + WIDTH, 2 * WIDTH), rows(pool, 2 * WIDTH), height, width);
  overlapping(rows(pool + WIDTH, WIDTH), rows(pool, WIDTH), height, width);
  show(pool, sizeof pool);
  // The rows written overlap only each other, so they keep their order in one task.
  apart(rows(pool, WIDTH - 1), rows(pool + HEIGHT * WIDTH, WIDTH), height, width);
  show(pool, sizeof pool);
}
