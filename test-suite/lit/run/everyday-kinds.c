// A quotient and a remainder by different sizes, an
// append through `realloc`, a fixed string read ahead of an exit, and the largest magnitude.
//
// RUN: %same %s --tsan

#include "../Inputs/work.h"

enum { N = 40 };

static unsigned grid[N * N];

#define BLOCK(k, down, across) grid[k / down * N + k % across] += slow(k)

static NOINLINE void by_two_sizes(int count, int down, int across) {
  for (int k = 0; k < count; k++) // GAINS
    BLOCK(k, down, across);
}

static NOINLINE void by_a_larger_quotient(int count, int down, int across) {
  for (int k = 0; k < count; k++) // RUNS
    BLOCK(k, down, across);
}

static NOINLINE void appends(int count) {
  int *found = NULL, used = 0, room = 0;
  for (int i = 0; i < count; i++) { // GAINS
    if (churn(churn(i)) % 3)
      continue;
    if (used == room && !(found = realloc(found, (room = 2 * room + 1) * sizeof *found)))
      abort();
    found[used++] = i;
  }
  show(found, used * sizeof *found);
  free(found);
}

static NOINLINE int nonce_for(const char *prefix) {
  for (int nonce = 0; nonce < 100000; nonce++) { // GAINS
    char text[32];
    snprintf(text, sizeof text, "%s%8d", prefix, nonce);
    unsigned word;
    memcpy(&word, text + 8, sizeof word);
    if (churn(churn(word)) % 1024 == 0)
      return nonce;
  }
  return -1;
}

#define LARGEST                                                                                    \
  for (int j = 0; j < N; j++)                                                                      \
  most = fmax(most, fabs(j == 7 ? NAN : (int)slow(grid[i * N + j]) * scale))

static NOINLINE double largest(int count, double most, double scale) {
  for (int i = 0; i < count; i++) // GAINS
    LARGEST;
  return most;
}

static NOINLINE double largest_from_nan(double most, double scale) {
  for (int i = 0; i < N; i++) // RUNS
    LARGEST;
  return most;
}

static NOINLINE long double largest_of_wide(int count, long double most) {
  for (int i = 0; i < count; i++) // RUNS
    most = fmaxl(most, fabsl((int)slow(grid[i])));
  return most;
}

int main(int argc, char **argv) {
  by_two_sizes(unknown(900), unknown(30), unknown(33));
  by_a_larger_quotient(unknown(900), unknown(30), unknown(7));
  appends(unknown(2000));
  static char prefix[8];
  strcpy(prefix, argc > 5 ? "one-" : "two-");
  printf("%d\n", nonce_for(prefix));
  printf("%a %a\n", largest(unknown(N), unknown(0), unknown(3)), largest_from_nan(unknown(1) * NAN, unknown(3)));
  printf("%La\n", largest_of_wide(unknown(N * N), 0));
  show(grid, sizeof grid);
}
