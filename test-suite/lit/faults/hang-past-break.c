// The jobs after the break would each take days.
//
// RUN: %same %s

#include <stdio.h>

static struct { unsigned short w, h, d; } job[256];

int main(int argc, char **argv) {
  for (int i = 0; i < 256; i++)
    job[i].w = job[i].h = job[i].d = i < 200 + argc ? 80 : 60000;
  unsigned wanted = 200;
  for (int k = 0; k < 80 * 80 * 80 * argc; k++)
    wanted = (wanted ^ wanted >> 13) * 2654435761u + 1;
  int i;
  for (i = 0; i < 256; i++) { // RUNS
    unsigned x = i;
    for (unsigned a = 0; a < job[i].w; a++)
      for (unsigned b = 0; b < job[i].h; b++)
        for (unsigned c = 0; c < job[i].d; c++)
          x = (x ^ x >> 13) * 2654435761u + 1;
    if (x == wanted)
      break;
  }
  printf("%d\n", i);
}
