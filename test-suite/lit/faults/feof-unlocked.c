// glibc inlines feof_unlocked as a load from the FILE that fread changes.
//
// RUN: seq 20000 > %t.in
// RUN: %same %s --stdin=%t.in

#include <stdio.h>

static unsigned work(unsigned x) {
  for (int k = 0; k < 2000; k++)
    x = (x ^ x >> 13) * 2654435761u + k;
  return x;
}

int main(void) {
  unsigned block[16];
  while (!feof_unlocked(stdin)) { // REFUSED: 'block' is written at line 17
    size_t n = fread(block, 4, 16, stdin);
    unsigned sum = n;
    for (size_t i = 0; i < n; i++)
      sum += block[i];
    printf("%u\n", work(sum));
  }
}
