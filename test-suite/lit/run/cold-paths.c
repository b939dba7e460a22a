// Lazy set-up and the growth of a buffer leave the network, and it is entered again afterwards. The
// buffer grows never, in the first, a middle or the last frame, or in every one.
//
// RUN: %same %s --args=-1
// RUN: %same %s --args=0
// RUN: %same %s --args=150
// RUN: %same %s --args=299
// RUN: %same %s --args=-2

#include "../Inputs/work.h"

enum { FRAMES = 300, N = 16 };

struct codec {
  int ready, room;
  unsigned *table, *work;
};

static NOINLINE void prepare(struct codec *c) {
  if (c->ready)
    return;
  c->table = malloc(N * sizeof *c->table);
  for (int i = 0; i < N; i++)
    c->table[i] = slow(i);
  c->ready = 1;
}

static NOINLINE unsigned encode(struct codec *c, unsigned x, int wanted) {
  prepare(c);
  if (wanted > c->room) {
    c->work = realloc(c->work, wanted * sizeof *c->work);
    c->room = wanted;
  }
  for (int i = 0; i < N; i++)
    c->work[i] = churn(x + c->table[i]);
  prepare(c);
  return c->work[x % N] + c->room;
}

int main(int argc, char **argv) {
  static struct codec codec;
  int growth = atoi(argv[1]);
  for (int f = 0; f < FRAMES; f++) // GAINS
    printf("%x\n", encode(&codec, f, f == growth || growth == -2 ? N + 1 + f : N));
}
