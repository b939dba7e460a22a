// What must not look like a false fact: dead bytes whose memory is used anew, and loops that are
// entered again from a callee, from other threads, from a child, or under a stream of signals.
//
// RUN: %same %s --flags=-pthread

#include "../Inputs/work.h"
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { N = 64 };
struct block {
  unsigned words[N];
};

#define USE_AS_SCRATCH(words, total)                                                               \
  for (int i = 0; i < 200; i++) {                                                                  \
    unsigned x = slow(i);                                                                          \
    for (int k = 0; k < N; k++)                                                                    \
      words[k] = x + k;                                                                            \
    for (int k = 0; k < N; k++)                                                                    \
      x = slow(x + words[x % N]);                                                                  \
    total = total * 3 + x;                                                                         \
  }

static NOINLINE unsigned on_the_stack(unsigned total) {
  unsigned words[N];
  USE_AS_SCRATCH(words, total) // RUNS
  return total;
}

static NOINLINE unsigned on_the_heap(unsigned total) {
  unsigned *words = malloc(sizeof(struct block));
  USE_AS_SCRATCH(words, total) // RUNS
  free(words);
  return total;
}

// Copies bytes that were never set, and that were dead in their last life.
static UNTOUCHED unsigned copy_unset(void) {
  struct block local[4], *heap = malloc(sizeof *heap), copy;
  heap->words[0] = 1;
  copy = *heap;
  unsigned first = copy.words[0];
  for (int i = 0; i < 4; i++)
    copy = local[i];
  free(heap);
  return first;
}

static NOINLINE unsigned by_value(struct block block, unsigned x, int depth) {
  unsigned *own = malloc(sizeof *own * N);
  for (int k = 0; k < N; k++)
    own[k] = block.words[(x + k) % N] += x;
  x = depth ? by_value(block, own[x % N], depth - 1) + own[1] : slow(own[x % N]);
  free(own);
  return x;
}

static NOINLINE unsigned tree(unsigned x, int depth) {
  unsigned total = 0;
  for (int i = 0; i < 12; i++) // RUNS
    total = total * 3 + slow(depth ? tree(x + i, depth - 1) : x + i);
  return total;
}

static NOINLINE unsigned calls(const struct block *block) {
  unsigned total = 0;
  for (int i = 0; i < 2000; i++) // RUNS
    total = total * 3 + by_value(*block, i, 2);
  return total;
}

static void *in_a_thread(void *total) {
  for (int round = 0; round < 3; round++)
    *(volatile unsigned *)total = on_the_stack(round) + copy_unset();
  return NULL;
}

static volatile sig_atomic_t ticks;
static void tick(int signal) { ticks = 1; }

int main(void) {
  errno = EDOM;
  unsigned total = on_the_stack(1);
  total += copy_unset();
  total += on_the_heap(2);
  total += copy_unset();
  printf("%u %d\n", total, errno);
  printf("%u\n", tree(1, 2));

  static struct block block;
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = tick, .sa_flags = SA_RESTART}, NULL);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
  printf("%u\n", calls(&block));
  setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);

  pthread_t threads[3];
  unsigned totals[3];
  for (int i = 0; i < 3; i++)
    pthread_create(&threads[i], NULL, in_a_thread, &totals[i]);
  for (int i = 0; i < 3; i++)
    pthread_join(threads[i], NULL);
  printf("%u %u %u\n", totals[0], totals[1], totals[2]);

  fflush(stdout);
  int status = 0;
  if (fork())
    wait(&status);
  printf("%u %d\n", on_the_heap(3), status);
}
