// Helpers are as deep as a stack that the program gave to a thread or to a signal handler.
//
// RUN: ulimit -s 512 && %same %s
// RUN: ulimit -s 512 && env KPN_OPTIONS=--cores=2 %same %s

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static unsigned deep(int depth, unsigned x) {
  unsigned local[256];
  for (int k = 0; k < 256; k++)
    local[k] = x * k;
  return depth ? local[deep(depth - 1, x + 1) % 256] + x : x;
}

unsigned out[60];
int depth;

static void *in_thread(void *unused) {
  for (int i = 0; i < 60; i++) // RUNS
    out[i] = deep(depth, i);
  return unused;
}

static void in_handler(int number) {
  for (int i = 0; i < 60; i++) // RUNS
    out[i] += deep(depth, i + number);
}

int main(void) {
  pthread_t thread;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, aligned_alloc(1 << 16, 4 << 20), 4 << 20);
  depth = 2000;
  if (pthread_create(&thread, &attributes, in_thread, 0) || pthread_join(thread, 0))
    return 2;

  sigaltstack(&(stack_t){.ss_sp = malloc(8 << 20), .ss_size = 8 << 20}, 0);
  struct sigaction action = {.sa_handler = in_handler, .sa_flags = SA_ONSTACK | SA_NODEFER};
  sigaction(SIGUSR1, &action, 0);
  depth = 5000;
  raise(SIGUSR1);
  for (int i = 0; i < 60; i++)
    printf("%u\n", out[i]);
}
