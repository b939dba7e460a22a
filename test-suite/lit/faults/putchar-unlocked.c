// glibc inlines putchar_unlocked as stores into the FILE that printf uses.
//
// RUN: %same %s

#include <stdio.h>

static unsigned work(unsigned x) {
  for (int k = 0; k < 2000; k++)
    x = (x ^ x >> 13) * 2654435761u + k;
  return x;
}

int main(void) {
  for (int i = 0; i < 20000; i++) { // REFUSED: a path that tasks do not run
    printf("%u", work(i));
    putchar_unlocked('\n');
  }
}
