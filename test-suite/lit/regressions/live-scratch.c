// Guards against dropping scratch that is read after a constructor, a longjmp or a thread.
//
// RUN: %same %s

#include "../Inputs/work.h"

#include <pthread.h>
#include <setjmp.h>

static unsigned out[500], early[64], jumped[64], threaded[64];
static jmp_buf back;

static inline __attribute__((always_inline)) void step(unsigned *scratch, int i) {
  out[i] = slow(i);
  if (out[i] % 16)
    return;
#pragma nounroll
  for (int j = 0; j < 64; j++)
    scratch[j] = (i + j) * 0x2c1b3c6du >> 7;
  out[i] += scratch[scratch[3] & 63];
}

__attribute__((constructor)) static void before_main(void) {
  for (int i = 0, n = unknown(500); i < n; i++) // RUNS
    step(early, i);
}

static NOINLINE void jump(void) {
  for (int i = 0, n = unknown(500); i < n; i++) // RUNS
    step(jumped, i);
  longjmp(back, 1);
}

static void *thread(void *unused) {
  for (int i = 0, n = unknown(500); i < n; i++) // RUNS
    step(threaded, i);
  return NULL;
}

int main(void) {
  if (!setjmp(back))
    jump();
  pthread_t id;
  pthread_create(&id, NULL, thread, NULL);
  pthread_join(id, NULL);
  int at = unknown(50);
  printf("%x %x %x\n", early[at], jumped[at], threaded[at]);
  show(out, sizeof out);
}
