// The first iteration of the second call reads the block that the first call left.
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
static unsigned block[4]; /* starts as the initial vector, and then holds the last block that was read */
__attribute__((noinline)) static void section(FILE *in) {
  unsigned header;
  if (fread(&header, sizeof header, 1, in) != 1) return;
  do // GAINS
    printf("%u\n", work(header + block[0] + block[1] + block[2] + block[3]));
  while (fread(block, sizeof block, 1, in) == 1);
}
int main(int argc, char **argv) {
  FILE *in = tmpfile();
  for (int i = 0; i < 4 + 16 * 500; i++) putc(i * i >> 3, in);
  for (int pass = 0; pass < 2 * argc; pass++) { rewind(in); section(in); }
}
