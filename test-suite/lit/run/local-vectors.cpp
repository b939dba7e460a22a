// Each iteration makes, grows and frees vectors of its own. With an argument, one of them is too
// long to be made, and the loop ends there.
//
// RUN: %if llvm-19 %{ %same %s --args=-1 --tsan && %same %s --args=700 %}
// RUN: %if llvm-22 %{ not %same %s --args=700 2>&1 | grep 'cpp: line 41 was not transformed under' %}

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

// Sizes that cannot be absurd let the rows' pointers be followed ahead of the allocations.
static NOINLINE void modest(const std::vector<std::vector<unsigned>> &rows, int room) {
  unsigned s = 0;
  for (int i = 0; i < 1000; i++) { // GAINS
    std::vector<unsigned> odd, counts(room);
    for (const auto &row : rows)
      if (unsigned x = slow(row[i % 4] + i); x % 2) odd.push_back(x);
    for (unsigned x : odd) counts[x % room]++;
    s = s * 3 + counts[0];
  }
  printf("%u\n", s);
}

static NOINLINE void best_kept(const std::vector<std::vector<unsigned>> &rows) {
  std::vector<unsigned> best;
  unsigned least = -1;
  for (int i = 0; i < 1000; i++) { // GAINS
    std::vector<unsigned> tour(16);
    for (const auto &row : rows) tour[row[0] % 16] += slow(row[i % 4] + i);
    if (tour[4] < least) least = tour[4], best = tour;
  }
  show(best.data(), 64);
}

static NOINLINE void appended(const std::vector<std::vector<unsigned>> &rows) {
  std::vector<int> found;
  for (int i = 0; i < 1000; i++) { // GAINS
    unsigned x = i;
    for (unsigned y : rows[i % 40]) x = slow(x + y);
    if (x % 3 == 0) found.push_back(i);
  }
  unsigned sum = found.capacity();
  for (int i : found) sum = sum * 3 + i;
  printf("%u\n", sum);
}

int main(int argc, char **argv) {
  sized();
  std::vector<std::vector<unsigned>> rows(unknown(40), std::vector<unsigned>(4));
  for (unsigned i = 0; i < 160; i++) rows[i / 4][i % 4] = i;
  grown(rows, atoi(argv[1]));
  modest(rows, unknown(7));
  best_kept(rows);
  appended(rows);
}
