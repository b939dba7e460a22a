// The span of `record` reaches into its neighbour, and goes back at an exit in the middle of a
// unit.
//
// RUN: python3 -c "print('\3abcx' * 200 + '\3abc', end='')" > %t.in
// RUN: %same %s --stdin=%t.in --expect-run 21

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static unsigned work(unsigned x) {
  for (int k = 0; k < 2000; k++)
    x = (x ^ x >> 13) * 2654435761u + k;
  return x;
}
int main(int argc, char **argv) {
  int longest = 40 * argc; /* as a file's header might say */
  unsigned char *record = malloc(longest);
  unsigned *neighbour = malloc(4000);
  for (int i = 0; i < 1000; i++) neighbour[i] = work(i * argc);
  int c;
  while ((c = getchar()) != EOF) {
    unsigned char length = c;
    if (fread(record, 1, length, stdin) != length) break;
    int check = getchar();
    unsigned h = check;
    for (int k = 0; k < length; k++) h = work(h + record[k]);
    printf("%u\n", h);
  }
  unsigned s = 0;
  for (int i = 0; i < 1000; i++) s = s * 3 + neighbour[i];
  printf("%u\n", s);
}
