// A stream may run the program's own code, or hand memory to another thread. A network that has to
// decline such a stream keeps its loop.
//
// RUN: env KPN_OPTIONS=--cores=2 %same %s --flags='-pthread -DCOOKIE'
// RUN: env KPN_OPTIONS=--cores=2 %same %s --flags=-pthread

#define _GNU_SOURCE
#include "../Inputs/work.h"
#include <pthread.h>
#include <setjmp.h>
#include <unistd.h>

enum { N = 2000 };

static unsigned blocks[N][16], total;

NOINLINE static void report_to(FILE *to) {
  unsigned a = 1, b = 0;
  for (int i = 0; i < N; i++) { // IDLE
    for (int k = 0; k < 16; k++)
      blocks[i][k] = a = mix(mix(a + k));
    for (int k = 0; k < 16; k++)
      b = mix(mix(b + blocks[i][k * 5 % 16]));
    total += b;
    fprintf(to, "%x\n", b);
  }
}

#ifdef COOKIE
static jmp_buf full;
static int has_jumped;

static ssize_t jump_away(void *cookie, const char *bytes, size_t count) {
  if (!has_jumped)
    longjmp(full, 1);
  return count;
}

int main(void) {
  if (!setjmp(full))
    report_to(fopencookie(NULL, "w", (cookie_io_functions_t){.write = jump_away}));
  has_jumped = 1;
  printf("%x\n", total);
  report_to(fopencookie(NULL, "w", (cookie_io_functions_t){.write = jump_away}));
}
#else
static void *produce(void *to) {
  report_to(to);
  fclose(to);
  return NULL;
}

int main(void) {
  int ends[2];
  pthread_t thread;
  if (pipe(ends) || pthread_create(&thread, NULL, produce, fdopen(ends[1], "w")))
    return 1;
  for (char byte; read(ends[0], &byte, 1) == 1;)
    putchar(byte);
  pthread_join(thread, NULL);
  printf("%x\n", total);
}
#endif
