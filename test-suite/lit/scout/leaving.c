// The program leaves a scouted loop by a jump from inside a section, comes back, forks in the middle
// of an iteration, and ends inside one.
// RUN: %same %s
#include "Inputs/stages.h"
#include <setjmp.h>
#include <sys/wait.h>

static jmp_buf escape;
static int frame, is_child;

static NOINLINE void check(void) {
  if (frame == 20)
    longjmp(escape, 1);
  if (frame == 40) {
    fflush(stdout);
    is_child = !fork();
    if (!is_child)
      wait(NULL);
  }
  if (frame == (is_child ? 55 : 70))
    exit(is_child ? 0 : 5);
}

static NOINLINE void encode(void) {
  unsigned out[WORDS];
  for (int frames = unknown(100); frame < frames; frame++) { // REPLAYS
    transform(out, frame);
    check();
    printf("%08x\n", code(out));
  }
}

int main(void) {
  if (setjmp(escape))
    frame++;
  encode();
}
