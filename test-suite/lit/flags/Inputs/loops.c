// A pipeline with state, scratch memory and ordered output.
#include "../../Inputs/work.h"

#ifndef NAME
#define NAME main
#endif

static unsigned words[256];

int NAME(void) {
  unsigned state = 1, scratch[16];
  for (int i = 0, n = unknown(256); i < n; i++) {
    state = slow(state + i);
    for (int j = 0; j < 16; j++)
      scratch[j] = slow(state + j);
    memcpy(&words[i], &scratch[state % 16], sizeof *words);
    printf("%x %a\n", words[i], (words[i] & 255) * 0.25);
  }
  show(words, sizeof words);
  return 0;
}
