#include "matcher.h"
#include <stdio.h>

extern unsigned char matcher_order[256];

int main(int argc, char **argv) {
  struct matcher *matcher = matcher_new();
  // With an argument, blocks read links that earlier ones have left.
  for (int i = 0; i < 256; i++)
    matcher_order[i] = argc > 1 ? i : i % 128;
  for (unsigned block = 0; block < 200; block++)
    printf("%u\n", matcher_smooth(matcher, matcher_score(matcher, block)));
  return 0;
}
