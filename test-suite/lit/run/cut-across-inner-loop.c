// Two recurrences share an inner loop, so the only cut crosses it, under a condition too.
//
// RUN: %same %s --tsan

#include "../Inputs/work.h"

NOINLINE unsigned chain(int rows, int columns) {
  unsigned first = 1, second = 2;
  for (int y = 0; y < rows; y++) // GAINS
    for (int x = 0; x < columns; x++) {
      first = slow(first + x);
      if (first % 4)
        second = slow(second ^ first);
    }
  return first + second;
}

int main(void) { printf("%x\n", chain(unknown(100), unknown(13))); }
