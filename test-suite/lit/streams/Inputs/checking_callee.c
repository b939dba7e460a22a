#include "../../Inputs/work.h"

void give_up(const char *why);

static unsigned decode(unsigned word, int depth) {
  if (word == 77) {
    fputs("a bad word\n", stderr);
    give_up("decode");
  }
  return depth ? slow(decode(word + 1, depth - 1)) + decode(word + 2, depth - 1) : word;
}

void filter(int depth) {
  for (unsigned word; fread(&word, sizeof word, 1, stdin);)
    printf("%x\n", decode(word, depth));
}
