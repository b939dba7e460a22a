// The exit compares input with the heavy work, and the assumption holds only before it.
//
// RUN: python3 -c "print('\0' * 500 + 'x' * 1500)" > %t.in
// RUN: %same %s --stdin=%t.in

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static unsigned work(unsigned x) {
  for (int k = 0; k < 2000; k++)
    x = (x ^ x >> 13) * 2654435761u + k;
  return x;
}
static unsigned index_of[2000], table[256];
int main(int argc, char **argv) {
  for (int i = 0; i < 2000; i++) index_of[i] = i < 500 + argc ? i & 255 : 0x7fffffff;
  for (int i = 0; i < 256; i++) table[i] = i * 77 + argc;
  unsigned state = 0;
  int i;
  for (i = 0; i < 2000; i++) { // RUNS
    unsigned k = index_of[i];
    if (k > 255) __builtin_unreachable();
    state = state * 3 + work(table[k] + i);
    if (getchar() != (state >> 8 == 12345)) break;
    printf("%u\n", state);
  }
  printf("%d\n", i);
}
