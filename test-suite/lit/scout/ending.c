// No copy outlives the process: not as an orphan, and not as a signal for the program that replaces it.
// RUN: %same %s
#include "Inputs/stages.h"
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

static volatile sig_atomic_t children;
static void count(int number) { children++; }

static NOINLINE void work(void) {
  unsigned out[WORDS];
  for (int frame = 0, frames = unknown(FRAMES); frame < frames; frame++) { // REPLAYS
    transform(out, frame);
    printf("%08x\n", code(out));
  }
  fflush(stdout);
}

int main(int argc, char **argv) {
  if (argc > 1) {
    signal(SIGCHLD, count);
    int result = usleep(300000);
    printf("%d %d\n", result, children);
    return 0;
  }
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  for (int way = 0; way < 3; way++) {
    if (!fork()) {
      work();
      if (way == 0)
        exit(3);
      if (way == 1)
        execl("/proc/self/exe", "program", "replaced", NULL);
      _exit(4);
    }
    for (int status; wait(&status) > 0; fflush(stdout))
      printf("status %x\n", status);
  }
}
