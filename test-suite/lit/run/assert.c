// When an assertion fails, earlier output is complete and later output is absent.
//
// RUN: %same %s --args=1000
// RUN: %same %s --args=300

#include "../Inputs/work.h"
#include <signal.h>

static void leave(int signal) { _Exit(signal); }

int main(int argc, char **argv) {
  signal(SIGABRT, leave);
  setvbuf(stdout, NULL, _IONBF, 0);
  unsigned forbidden = slow(atoi(argv[1]));
  for (int i = 0, n = unknown(500); i < n; i++) { // GAINS
    unsigned x = slow(i);
    assert(x != forbidden);
    printf("%x\n", x);
  }
}
