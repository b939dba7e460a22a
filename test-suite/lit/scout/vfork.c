// The child of a vfork shares the program's memory, but its end must leave the scout alone.
// RUN: %same %s
#include "Inputs/stages.h"
#include <sys/wait.h>

static UNTOUCHED void spawn(void) {
  pid_t child = vfork();
  if (!child)
    _exit(0);
  waitpid(child, NULL, 0);
}

int main(void) {
  unsigned out[WORDS];
  for (int frame = 0, frames = unknown(20 * FRAMES); frame < frames; frame++) { // REPLAYS
    transform(out, frame);
    printf("%08x\n", code(out));
    if (frame % 50 == 49 && is_program())
      spawn();
  }
  char path[64];
  snprintf(path, sizeof path, "/proc/self/task/%d/children", getpid());
  FILE *list = fopen(path, "r");
  int copies = 0;
  for (int child; list && fscanf(list, "%d", &child) == 1;)
    copies++;
  assert(copies <= 1);
}
