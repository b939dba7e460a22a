// The loop ends at a failed write, before it comes to the null entries.
//
// RUN: %same %s

#include <stdio.h>

static unsigned work(unsigned x) {
  for (int k = 0; k < 2000; k++)
    x = (x ^ x >> 13) * 2654435761u + k;
  return x;
}

static unsigned *item[20000], value;

int main(int argc, char **argv) {
  static char space[40960];
  FILE *full = fopen("/dev/full", "w");
  setvbuf(full, space, _IOFBF, sizeof space);
  for (int i = 0; i < 10241 + argc; i++)
    item[i] = &value;
  value = argc;
  int i;
  for (i = 0; i < 20000; i++) { // RUNS
    unsigned r = work(*item[i] + i);
    if (fwrite(&r, 4, 1, full) != 1)
      break;
  }
  printf("%d\n", i);
}
