// Sums, a histogram and a minimum with its index keep the sequential result, ties included.
//
// RUN: %same %s --tsan

#include "../Inputs/work.h"

int main(void) {
  unsigned sum = 0, histogram[64] = {0}, least = -1;
  float ordered_sum = 0;
  int n = unknown(1000), where = -1;
  for (int i = 0; i < n; i++) { // GAINS
    sum += slow(i);
    ordered_sum += slow(~i);
  }
  for (int i = 0; i < n; i++) // GAINS
    histogram[slow(i) % 64]++;
  for (int i = 0; i < n; i++) { // GAINS
    unsigned x = slow(i) % 50;
    if (x < least) {
      least = x;
      where = i;
    }
  }
  printf("%x %a %u %d\n", sum, ordered_sum, least, where);
  show(histogram, sizeof histogram);
}
