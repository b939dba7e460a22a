// LLVM gives slot() a range from the test of the exit, which the units past it break.
//
// RUN: %same %s

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static unsigned work(unsigned x) {
  for (int k = 0; k < 2000; k++)
    x = (x ^ x >> 13) * 2654435761u + k;
  return x;
}
static unsigned table[1024], key[1000];
__attribute__((noinline)) static unsigned slot(unsigned k) { return k * 3 + 1; }
int main(int argc, char **argv) {
  for (int i = 0; i < 1024; i++) table[i] = i * 77 * argc;
  for (int i = 0; i < 1000; i++) key[i] = i < 500 * argc ? i & 255 : 0x12345678;
  unsigned total = 0;
  int i;
  for (i = 0; i < 1000; i++) { // RUNS
    unsigned k = key[i];
    if (k > 255 || total > 900000) break;
    total += work(table[slot(k)]) >> 28;
  }
  printf("%d %u\n", i, total);
}
