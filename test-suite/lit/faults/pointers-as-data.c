// Each loop is a recurrence through a pointer that has travelled as something else.
//
// RUN: %same %s
// RUN: %same %s --flags=-fno-strict-aliasing

#include "../Inputs/work.h"

enum { N = 300 };

union word {
  unsigned *pointer;
  double real;
  uintptr_t integer;
  unsigned char bytes[sizeof(void *)];
};

static unsigned a[N + 1], b[N + 1], c[N + 1], d[N + 1], e[N + 1];
static union word from[5], to[5];

static NOINLINE void send(void) {
  from[0].pointer = a;
  from[1].pointer = b;
  from[2].integer = (uintptr_t)c;
}

static NOINLINE void receive(int bytes) {
  to[0].real = from[0].real;
  for (int k = 0; k < bytes; k++)
    to[1].bytes[k] = from[1].bytes[k] ^ unknown(0);
  to[2].integer = from[2].integer;
  to[3].integer = (uintptr_t)c + unknown((uintptr_t)d - (uintptr_t)c);
  char text[32];
  snprintf(text, sizeof text, "%p", (void *)e);
  to[4].integer = strtoull(text, NULL, 16);
}

#define RECUR(array, k)                                                                            \
  for (int i = 0; i < N; i++)                                                                      \
    array[i + 1] = churn(to[k].pointer[i] + i);                                                    \
  printf("%u\n", array[N]);

int main(void) {
  send();
  receive(unknown(sizeof(void *)));
  RECUR(a, 0) // IDLE
  RECUR(b, 1) // IDLE
  RECUR(c, 2) // IDLE
  RECUR(d, 3) // IDLE
  RECUR(e, 4) // IDLE
}
