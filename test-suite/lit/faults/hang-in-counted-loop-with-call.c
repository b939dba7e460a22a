// Past the exit, a loop would make four billion long calls.
//
// RUN: %same %s

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
__attribute__((noinline)) static unsigned work(unsigned x) {
  for (int k = 0; k < 2000; k++)
    x = (x ^ x >> 13) * 2654435761u + k;
  return x;
}
static unsigned rounds[1000];
int main(int argc, char **argv) {
  for (int i = 0; i < 1000; i++) rounds[i] = i <= 500 ? 1 + i % 3 * argc : 0xffffffff;
  unsigned total = 0;
  int i;
  for (i = 0; i < 1000; i++) { // RUNS
    unsigned x = i;
    for (unsigned r = 0; r < rounds[i]; r++) x = work(x);
    total += 1000 + (x >> 31);
    if (total > 500900) break;
  }
  printf("%d\n", i);
}
