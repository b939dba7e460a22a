// LLVM counts the second loop from the byte itself, but the first one's network hands back only
// what the program went on to use.
//
// RUN: %same %s --flags=-fno-unroll-loops

#include "../Inputs/work.h"

static unsigned char bytes[300];
static unsigned words[600];

NOINLINE unsigned after_last(int n) {
  unsigned sum = 0, length;
  int i = 0;
  do { // RUNS
    length = bytes[i];
    sum += slow(i + length);
  } while (++i < n);
  puts("between");
  for (unsigned k = 0; k < length + 200; k++) // RUNS
    words[k] = mix(mix(mix(mix(mix(k + sum)))));
  return sum;
}

int main(void) {
  fill(words, 75);
  memcpy(bytes, words, sizeof bytes);
  printf("%u\n", after_last(unknown(300)));
  show(words, sizeof words);
}
