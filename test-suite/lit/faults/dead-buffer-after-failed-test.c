// Once, the subscript runs into a row that is otherwise scratch, and the sequential loop reads it.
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
static struct { unsigned id; unsigned row[2][16]; } s;
static unsigned char pick[1000];
int main(int argc, char **argv) {
  for (int i = 0; i < 1000; i++) pick[i] = (i == 700 ? 20 : i & 15) * argc;
  for (int k = 0; k < 16; k++) s.row[0][k] = k * argc;
  unsigned total = 0;
  for (int i = 0; i < 1000; i++) { // GAINS
    unsigned x = s.row[0][pick[i]]; /* once, it runs into the next row */
    for (int k = 0; k < 16; k++) s.row[1][k] = x + i * k;
    x = work(x + i);
    total = total * 31 + work(s.row[1][x & 15]);
  }
  printf("%u\n", total);
}
