// The scout runs the loop's code too, and nothing outside the process may show that.
// RUN: %same %s
#define _GNU_SOURCE
#include "Inputs/stages.h"
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

static volatile sig_atomic_t children, signals;
static void count(int number) { ++*(number == SIGCHLD ? &children : &signals); }

int main(void) {
  signal(SIGCHLD, count);
  signal(SIGUSR1, count);
  unsigned out[WORDS];
  unsigned *shared = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  int log = open("log", O_WRONLY | O_CREAT | O_APPEND, 0666), ends[2];
  if (log < 0 || pipe(ends))
    return 1;
  int leased = creat("leased", 0666);
  if (write(leased, "x", 1) != 1 || close(leased))
    return 1;
  printf("%d\n", fcntl(open("leased", O_RDONLY), F_SETLEASE, F_WRLCK));
  for (int frame = 0, frames = unknown(FRAMES); frame < frames; frame++) { // REPLAYS
    char name[32];
    transform(out, frame);
    printf("%08x\n", code(out));
    fflush(stdout);
    snprintf(name, sizeof name, "frame-%d-%d", frame, is_program());
    close(creat(name, 0666));
    printf("%zd %zd\n", write(log, out, 4), write(ends[1], out, 1));
    kill(program, SIGUSR1);
    if (frame > 40)
      ++*shared;
  }
  close(ends[1]);
  printf("%zd", read(ends[0], out, sizeof out));
  printf(" %zd", read(ends[0], out, sizeof out));
  printf(" %d %d %u %d\n", children, signals, *shared, wait(NULL));
}
