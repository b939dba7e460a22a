// The size of a block does not say that it is still there.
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
struct model { int depth; unsigned weights[100000]; };
static unsigned char special[1000]; unsigned out[1000];
int main(int argc, char **argv) {
  struct model *m = malloc(sizeof *m);
  if (fread(m, sizeof *m, 1, stdin) == 1) memset(special, 1, 500);
  else free(m); /* no model, so no item is special */
  for (int i = 0; i < 1000; i++) { // IDLE
    unsigned x = work(i);
    if (special[i])
      for (int k = 0; k < m->depth; k++) x += m->weights[k] * x;
    out[i] = x;
  }
  printf("%u\n", out[999]);
}
