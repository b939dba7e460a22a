// Rows at a run-time stride run as a network only if each fits its stride.
//
// RUN: %same %s

#include "../Inputs/work.h"

unsigned image[4000];

#define PAINT(y)                                                                                   \
  for (int x = 0; x < width; x++)                                                                  \
  image[y * stride + x] = slow(image[y * stride + x] + y)

NOINLINE void rows_fit(int height, int width, int stride) {
  for (int y = 0; y < height; y++) // GAINS
    PAINT(y);
}

NOINLINE void rows_overlap(int height, int width, int stride) {
  for (int y = 0; y < height; y++) // IDLE
    PAINT(y);
}

int main(void) {
  rows_fit(unknown(100), unknown(20), unknown(20));
  rows_overlap(unknown(100), unknown(20), unknown(19));
  show(image, sizeof image);
}
