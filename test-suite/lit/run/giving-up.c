// Past each of these exits, the data would make the work fault or hang. A task that runs ahead has
// to give up there, and what it cannot test must not run ahead.
//
// RUN: %same %s

#include "../Inputs/work.h"

enum { N = 600, LAST = 300 };

static unsigned data[N], table[64];
static unsigned *pointers[N];

static UNTOUCHED void prepare(unsigned before, unsigned after) {
  for (int i = 0; i < N; i++) {
    data[i] = i <= LAST ? before : after;
    pointers[i] = i <= LAST ? table : NULL;
  }
}

#define FOUND(x) (churn((x) + i) == wanted)

static NOINLINE int subscript(int n, unsigned wanted) {
  for (int i = 0; i < n; i++) // GAINS
    if (FOUND(table[data[i]]))
      return i;
  return -1;
}

static NOINLINE int divisor(int n, unsigned wanted) {
  for (int i = 0; i < n; i++) // GAINS
    if (FOUND(5 / data[i]))
      return i;
  return -1;
}

static NOINLINE unsigned steps_to_one(unsigned long x) {
  unsigned steps = 0;
  for (; x != 1; steps++)
    x = x % 2 ? 3 * x + 1 : x / 2;
  return steps;
}

static NOINLINE int endless(int n, unsigned wanted) {
  for (int i = 0; i < n; i++) // GAINS
    if (FOUND(steps_to_one(data[i])))
      return i;
  return -1;
}

static NOINLINE int pointer(int n, unsigned wanted) {
  for (int i = 0; i < n; i++) // RUNS
    if (FOUND(*pointers[i]))
      return i;
  return -1;
}

// The count is only a limit, far past the end of the array.
NOINLINE int short_array(const unsigned *words, long n, unsigned wanted) {
  for (long i = 0; i < n; i++) // IDLE
    if (FOUND(words[i * 1024]))
      return i;
  return -1;
}

int main(void) {
  table[unknown(3)] = 9;
  prepare(3, 1u << 30);
  printf("%d\n", subscript(unknown(N), churn(9 + LAST)));
  prepare(1, 0);
  printf("%d\n", divisor(unknown(N), churn(5 + LAST)));
  prepare(16, 0);
  printf("%d\n", endless(unknown(N), churn(4 + LAST)));
  printf("%d\n", pointer(unknown(N), churn(LAST)));
  unsigned *words = calloc(unknown(1024 * (LAST + 1)), sizeof *words);
  printf("%d\n", short_array(words, unknown(1 << 30), churn(LAST)));
}
