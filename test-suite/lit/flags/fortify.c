// A call that _FORTIFY_SOURCE cannot check is a plain one. One that it can check stays as it is.
//
// RUN: seq 3000 > %t.in
// RUN: %same %s --stdin %t.in --flags=-D_FORTIFY_SOURCE=2

#include "../Inputs/work.h"

static unsigned words[1000];

NOINLINE void unknown_size(unsigned *to, int n, int bytes) {
  for (int i = 0; i < n; i++) { // RUNS
    unsigned pair[2] = {slow(i), i};
    memcpy(to + 2 * i, pair, bytes & 7);
  }
}

NOINLINE void known_size(int n, int bytes) {
  for (int i = 0; i < n; i++) { // REFUSED: '__memcpy_chk'
    unsigned word = 0;
    memcpy(&word, words + i, bytes);
    words[i] = slow(word);
  }
}

NOINLINE void whole_blocks(void) {
  unsigned block[8];
  while (fread(block, sizeof block, 1, stdin)) // RUNS
    printf("%x\n", slow(block[0] + block[7]));
}

int main(void) {
  unknown_size(words, unknown(300), unknown(6));
  known_size(unknown(300), unknown(3));
  whole_blocks();
  show(words, sizeof words);
}
