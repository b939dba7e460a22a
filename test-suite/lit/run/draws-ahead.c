// A search draws from libc's generators ahead of its exit, and the draws after it are the plain build's.
// With an argument, `rand` has another table. A recurrence that `lcong48` has set cannot be put back.
//
// RUN: %same %s %S/../Inputs/large-table.c --tsan
// RUN: %same %s %S/../Inputs/large-table.c --args=table

#include "../Inputs/work.h"

char *use_large_table(void);

static NOINLINE int with_rand(unsigned mask) {
  for (int i = 0; i < 100000; i++) // GAINS
    if ((churn(churn(churn(rand()))) & mask) == 0x100)
      return i;
  return -1;
}

static NOINLINE int with_both(unsigned mask) {
  for (int i = 0; i < 100000; i++) { // GAINS
    unsigned x = lrand48();
    if (x & 1)
      x += random();
    if ((churn(churn(churn(x))) & mask) == 0x100)
      return i;
  }
  return -1;
}

static NOINLINE int with_own_recurrence(unsigned mask) {
  for (int i = 0; i < 100000; i++) // IDLE
    if ((churn(churn(churn(lrand48()))) & mask) == 0x100)
      return i;
  return -1;
}

static NOINLINE int with_seed_alone(unsigned mask) {
  for (int i = 0; i < 100000; i++) // GAINS
    if ((churn(churn(churn(mrand48()))) & mask) == 0x100)
      return i;
  return -1;
}

static UNTOUCHED void report(int found) { printf("%d %d %ld\n", found, rand(), lrand48()); }

int main(int argc, char **argv) {
  char *table = argc > 1 ? use_large_table() : calloc(256, 1);
  report(with_rand(unknown(0x7ff00)));
  const unsigned short *old_seed = seed48((unsigned short[]){4, 5, 6});
  report(with_both(unknown(0x3ff00)));
  show(old_seed, 3 * sizeof *old_seed);
  lcong48((unsigned short[]){1, 2, 3, 0x1235, 0x4567, 0x89, 13});
  report(with_own_recurrence(unknown(0x3ff00)));
  // The program has other uses for the table now.
  srand48(3);
  memset(table, 7, 256);
  printf("%d\n", with_seed_alone(unknown(0x3ff00)));
  show(table, 256);
}
