// An allocation whose size comes from the data fails in every run. The records after it are missing,
// so nothing may follow their pointers before the loop is known to go on.
//
// RUN: %same %s --args=300
// RUN: %same %s --args=2000

#include "../Inputs/work.h"

enum { COUNT = 1000 };

struct record {
  size_t length;
  unsigned seed;
};

static NOINLINE void tally(struct record **records, int count) {
  unsigned sum = 0;
  for (int i = 0; i < count; i++) { // RUNS
    unsigned x = records[i]->seed;
    for (int k = 0; k < 20; k++)
      x = churn(x);
    size_t length = records[i]->length | (x & 3);
    unsigned *bins = calloc(length, sizeof *bins);
    if (!bins) {
      puts("no memory");
      break;
    }
    for (size_t j = 0; j < 4; j++)
      bins[(x + j) % length] = x + j;
    sum = sum * 3 + bins[x % length];
    free(bins);
  }
  printf("%u\n", sum);
}

// A count of 32 bits is as absurd, once it is multiplied.
static NOINLINE void in_pages(struct record **records, int count) {
  unsigned sum = 0;
  for (int i = 0; i < count; i++) { // RUNS
    unsigned x = records[i]->seed;
    for (int k = 0; k < 20; k++)
      x = churn(x);
    unsigned pages = records[i]->length | (x & 3), *bins = calloc(pages, 1 << 13);
    if (!bins)
      break;
    bins[x % 7] = x;
    sum = sum * 3 + bins[x % 5];
    free(bins);
  }
  printf("%u\n", sum);
}

int main(int argc, char **argv) {
  static struct record all[COUNT], *records[COUNT];
  for (int i = 0, last = atoi(argv[1]); i <= last && i < COUNT; i++) {
    all[i] = (struct record){i < last ? 4 : SIZE_MAX, i};
    records[i] = &all[i];
  }
  tally(records, unknown(COUNT));
  in_pages(records, unknown(COUNT));
}
