// One counter names a block by `/` and `%`.
//
// RUN: %same %s --tsan

#include "../Inputs/work.h"

enum { WIDTH = 128, HEIGHT = 96, SIDE = 8 };

static unsigned image[HEIGHT][WIDTH];

NOINLINE void apart(void) {
  for (int b = 0; b < WIDTH / SIDE * (HEIGHT / SIDE); b++) { // GAINS
    int top = b / (WIDTH / SIDE) * SIDE, left = b % (WIDTH / SIDE) * SIDE;
    for (int y = 0; y < SIDE; y++)
      for (int x = 0; x < SIDE; x++)
        image[top + y][left + x] = churn(image[top + y][left + x] + b);
  }
}

// Each block shares a column with the next, and waits for it.
NOINLINE void overlapping(void) {
  for (int b = 0; b < 15 * (HEIGHT / SIDE); b++) { // RUNS
    int top = b / 15 * SIDE, left = b % 15 * SIDE;
    unsigned carried = 0;
    for (int y = 0; y < SIDE; y++)
      for (int x = 0; x <= SIDE; x++)
        image[top + y][left + x] = carried = churn(image[top + y][left + x] + carried);
  }
}

int main(void) {
  fill(image[0], WIDTH * HEIGHT);
  apart();
  overlapping();
  show(image, sizeof image);
}
