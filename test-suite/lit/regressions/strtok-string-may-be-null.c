// A call of `strtok_r` that seems to start a string gets a null pointer, and goes on in the last.
//
// RUN: %same %s

#include "../Inputs/work.h"
static char *start[4]; /* a null entry means: go on in the same line */
int main(void) {
  char *save, line[64];
  for (int i = 0; i < 1200; i++) { // RUNS
    if (i % 4 == 0) snprintf(line, sizeof line, "%u,%d,%d,%d", slow(i), i * 7, i * 13, i);
    start[0] = line;
    char *t = strtok_r(start[i % 4], ",", &save);
    printf("%u\n", slow(slow(atoi(t))));
  }
}
