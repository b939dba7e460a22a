// LLVM copies a structure of one pointer as an integer constant. The loop is a recurrence.
//
// RUN: %same %s

#include <stdio.h>

static unsigned work(unsigned x) {
  for (int k = 0; k < 2000; k++)
    x = (x ^ x >> 13) * 2654435761u + k;
  return x;
}

static unsigned history[20001];
struct view { unsigned *p; };
struct context { int n; struct view previous; };
static const struct view defaults = {history};

__attribute__((noinline)) static void init(struct context *c) {
  c->n = 20000;
  c->previous = defaults;
}

int main(void) {
  struct context c;
  init(&c);
  for (int i = 0; i < c.n; i++) // IDLE
    history[i + 1] = work(c.previous.p[i] + i);
  printf("%u\n", history[20000]);
}
