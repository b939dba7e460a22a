// The loop of a real command: a flag that a signal sets, the rounding mode saved and restored, ferror,
// and a progress counter. A write to a closed pipe raises the signal in the first, a middle or the last
// frame. Another rounding mode leaves every frame to the sequential loop.
//
// RUN: head -c 19200 /dev/urandom > %t.in
// RUN: %same %s --stdin %t.in --args='-1 0' --expect-run
// RUN: %same %s --stdin %t.in --args='0 0'
// RUN: %same %s --stdin %t.in --args='150 0' --expect-run
// RUN: %same %s --stdin %t.in --args='299 0' --expect-run
// RUN: %same %s --stdin %t.in --args='-1 1'
// RUN: %kpn cc -O2 -Rpass=kpn -c %s -o %t.o 2>&1 | FileCheck %s
// CHECK: parallelised this loop {{.*}}replicable

#include "../Inputs/work.h"
#include <fenv.h>
#include <signal.h>
#include <unistd.h>

enum { N = 16 };

static volatile sig_atomic_t stop;
static void on_signal(int signal) { stop = signal; }

int main(int argc, char **argv) {
  int last = atoi(argv[1]), mode = atoi(argv[2]) ? FE_UPWARD : FE_TONEAREST, ends[2], frames = 0;
  signal(SIGPIPE, on_signal);
  if (pipe(ends) || close(ends[0]))
    return 1;
  int broken = ends[1];
  unsigned words[N];
  while (!stop && fread(words, sizeof words, 1, stdin) == 1) {
    int saved = fegetround();
    fesetround(mode);
    long sum = 0;
    for (int i = 0; i < N; i++)
      sum += lrintf(churn(words[i]) % 1000 / 8.0f);
    fesetround(saved);
    printf("%ld\n", sum);
    if (ferror(stdout))
      return 2;
    if (frames == last)
      write(broken, "", 1);
    if (++frames % 100 == 0)
      fprintf(stderr, "%d frames\n", frames);
  }
  printf("%d frames, stopped by %d at %ld\n", frames, stop, ftell(stdin));
}
