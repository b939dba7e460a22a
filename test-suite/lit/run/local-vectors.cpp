// Each iteration makes, grows and frees vectors of its own. With an argument, one of them is too
// long to be made, and the loop ends there.
//
// RUN: %same %s --args=-1 --tsan
// RUN: %same %s --args=700

#include "../Inputs/work.h"
#include <stdexcept>
#include <vector>

static NOINLINE void sized() {
  unsigned s = 0;
  for (int i = 0; i < 2000; i++) { // RUNS
    std::vector<unsigned> w(20 + i % 7);
    for (auto &x : w) x = slow(i);
    s += w[3];
  }
  printf("%u\n", s);
}

static NOINLINE void grown(const std::vector<std::vector<unsigned>> &rows, long too_long) {
  unsigned s = 0;
  try {
    for (long i = 0; i < 1000; i++) { // RUNS
      std::vector<unsigned> odd;
      for (const auto &row : rows)
        if (unsigned x = slow(row[i % 4] + i); x % 2) odd.push_back(x);
      std::vector<unsigned> counts(i == too_long ? -1 : 1 + odd.size());
      for (unsigned x : odd) counts[x % counts.size()]++;
      s = s * 3 + counts[0];
    }
  } catch (const std::length_error &) {
    puts("too long");
  }
  printf("%u\n", s);
}

int main(int argc, char **argv) {
  sized();
  std::vector<std::vector<unsigned>> rows(unknown(40), std::vector<unsigned>(4));
  for (unsigned i = 0; i < 160; i++) rows[i / 4][i % 4] = i;
  grown(rows, atoi(argv[1]));
}
