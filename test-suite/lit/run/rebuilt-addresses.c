// An iteration's own memory is reached a second time, through an address that was an integer.
//
// RUN: %same %s

#include "../Inputs/work.h"

enum { COUNT = 2000 };

static NOINLINE void by_distance(uintptr_t *offsets, const int *index, int count, int length) {
  unsigned s = 0;
  for (int i = 0; i < count; i++) { // RUNS
    unsigned *block = calloc(sizeof *block, length);
    offsets[i] = (uintptr_t)block - (uintptr_t)offsets;
    unsigned *again = (unsigned *)((uintptr_t)offsets + offsets[index[i]]);
    again[i % length] = s = s * 3 + 1;
    printf("%u\n", slow(i + block[i % length]));
    free(block);
  }
}

// LLVM computes the member's address in front of the loop.
static NOINLINE void in_container(int count, int length, int member) {
  unsigned s = 0;
  for (int i = 0; i < count; i++) { // IDLE
    struct {
      unsigned *words, counts[4];
    } own = {malloc(sizeof(unsigned) * length), {1, 2, 3, 4}};
    unsigned x = i;
    for (int j = 0; j < length; j++)
      own.words[j] = x = churn(x);
    *(unsigned *)((uintptr_t)own.counts + sizeof(unsigned) * member) += x;
    s = s * 3 + own.counts[0] + own.counts[1] * 5 + own.counts[2] * 7 + own.words[x % length];
    free(own.words);
  }
  printf("%u\n", s);
}

int main(void) {
  static int index[COUNT];
  for (int i = 0; i < COUNT; i++)
    index[i] = i;
  by_distance(calloc(COUNT, sizeof(uintptr_t)), index, unknown(COUNT), unknown(4));
  in_container(unknown(COUNT), unknown(4), unknown(1));
}
