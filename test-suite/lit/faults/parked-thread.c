// A handler parks one thread anywhere in its run, until another has been through the same loop.
//
// RUN: env KPN_OPTIONS=--force %kpn-cc -pthread %s -o %t && rm -f %t.stats
// RUN: for n in 3 8; do env KPN_WORKERS=$n KPN_STATS=%t.stats timeout 60 %t || exit; done
// RUN: grep -q '^run .* workers=[2-8]' %t.stats

#include "../Inputs/work.h"
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

enum { N = 2000 };

static int parked[2], released[2];
static _Atomic int is_over;
static unsigned own[N], others[N];

UNTOUCHED static void park(int number) {
  char byte = 0;
  if (write(parked[1], &byte, 1) < 0 || read(released[0], &byte, 1) < 0)
    abort();
}

NOINLINE void work(unsigned *words) {
  unsigned x = words[0], y = words[1];
  for (int i = 0; i < N; i++) {
    x = churn(x + i);
    words[i] = y = churn(y + x);
  }
}

UNTOUCHED static void *keep_working(void *words) {
  while (!is_over)
    work(words);
  return NULL;
}

UNTOUCHED int main(void) {
  pthread_t other;
  if (pipe(parked) || pipe(released) ||
      sigaction(SIGUSR1, &(struct sigaction){.sa_handler = park}, NULL) ||
      pthread_create(&other, NULL, keep_working, others))
    return 1;
  for (int round = 0; round < 700; round++) {
    char byte;
    usleep(300);
    if (pthread_kill(other, SIGUSR1) || read(parked[0], &byte, 1) != 1)
      return 1;
    work(own);
    if (write(released[1], &byte, 1) != 1)
      return 1;
  }
  is_over = 1;
  return pthread_join(other, NULL);
}
