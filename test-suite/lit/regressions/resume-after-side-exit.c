// Guards against repeating or skipping an iteration when a short loop resumes after a side exit.
//
// RUN: %same %s

#include "../Inputs/work.h"

unsigned out[1000];

int main(void) {
  for (int i = 0, n = unknown(1000); i < n; i++) { // RUNS
    unsigned x = mix(mix(mix(i + 1)));
    if (x % 97 == 0)
      errno = EDOM;
    out[i] += x;
  }
  printf("%d\n", errno);
  show(out, sizeof out);
}
