// Each iteration makes and frees a vector of its own.
//
// RUN: %same %s

#include "../Inputs/work.h"
#include <vector>
int main() {
  unsigned s = 0;
  for (int i = 0; i < 2000; i++) { // RUNS
    std::vector<unsigned> w(20 + i % 7);
    for (auto &x : w) x = slow(i);
    s += w[3];
  }
  printf("%u\n", s);
}
