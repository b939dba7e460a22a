// Pipes pass a static array to another thread and back, so a network must not use a copy of it.
// Once that thread has gone, a filter on pipes with the same array runs as a network.
//
// RUN: %same %s
// RUN: env KPN_OPTIONS=--cores=2 %same %s

#include "../Inputs/work.h"
#include <pthread.h>
#include <unistd.h>

enum { WORDS = 8, ROUNDS = 300 };
static unsigned message[WORDS];
static int requests[2], replies[2];

static UNTOUCHED void *serve(void *unused) {
  for (char token; read(requests[0], &token, 1) == 1; write(replies[1], &token, 1))
    for (int k = 0; k < WORDS; k++)
      message[k] = mix(message[k]);
  return unused;
}

static NOINLINE unsigned ask(int in, int out) {
  unsigned total = 0;
  for (int round = 0; round < ROUNDS; round++) { // IDLE
    char token = 0;
    for (int k = 0; k < WORDS; k++)
      message[k] = round + k;
    write(out, &token, 1);
    read(in, &token, 1);
    total += churn(message[round % WORDS]);
  }
  return total;
}

static NOINLINE void filter(int in, int out) {
  while (read(in, message, sizeof message) == sizeof message) { // RUNS
    unsigned result = churn(message[0] + message[WORDS - 1]);
    write(out, &result, sizeof result);
  }
}

int main(void) {
  pthread_t server;
  if (pipe(requests) || pipe(replies) || pthread_create(&server, 0, serve, 0))
    return 2;
  printf("%u\n", ask(replies[0], requests[1]));
  close(requests[1]);
  pthread_join(server, 0);
  usleep(20000); // the kernel counts a thread for a moment after it has been joined

  static unsigned words[WORDS * ROUNDS];
  fill(words, WORDS * ROUNDS);
  if (pipe(requests) || write(requests[1], words, sizeof words) < 0 || close(requests[1]))
    return 2;
  filter(requests[0], replies[1]);
  show(words, read(replies[0], words, sizeof words));
}
