// glibc's sscanf can store 0 in errno, which counts as setting it.
//
// RUN: %same %s
// RUN: env KPN_OPTIONS=--cores=2 %same %s

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

static unsigned work(unsigned x) {
  for (int k = 0; k < 2000; k++)
    x = (x ^ x >> 13) * 2654435761u + k;
  return x;
}

int main(void) {
  static const char *const lines[] = {"99999999999999999999999 x", "7\n"};
  for (int i = 0; i < 20000; i++) { // RUNS
    int a = 0, b = 0;
    char word[16];
    const char *line = lines[i != 15000];
    sscanf(line, "%*s %15s %d", word, &b);
    a = strtol(line, 0, 10) & 255;
    printf("%u\n", work(a + b + i));
  }
  printf("%d\n", errno);
}
