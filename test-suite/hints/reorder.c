#include "../lit/Inputs/work.h"
#include "kpn.h"

enum { N = 600 };
static float terms[N];

// Sums of small whole numbers are exact in any order.
UNTOUCHED static void choose(int is_exact) {
  for (int k = 0; k < N; k++)
    terms[k] = is_exact ? k % 3 : 1.0f / (k + 1);
}

int main(int argc, char **argv) {
  choose(argc == 1);
  float sum = 0;
  for (int i = 0; i < N; i++) {
    KPN_REORDER();
    for (int k = 0; k < N; k++)
      sum += terms[i] * terms[k];
  }
  printf("%a\n", sum);
}
