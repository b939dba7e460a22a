// A member that each frame sets to one value counts as unchanged, and so does a method pointer that
// only a rare path replaces: never, in the first, a middle or the last frame, or in every one.
//
// RUN: %same %s --args=-1
// RUN: %same %s --args=0
// RUN: %same %s --args=150
// RUN: %same %s --args=299
// RUN: %same %s --args=-2

#include "../Inputs/work.h"

enum { FRAMES = 300 };

struct codec {
  unsigned (*method)(unsigned);
  unsigned char rounds;
} codec;

static unsigned gentle(unsigned x) { return churn(x); }
static unsigned harsh(unsigned x) { return churn(~x); }

static UNTOUCHED void change_mode(void) {
  fputs("another mode\n", stderr);
  codec.method = codec.method == gentle ? harsh : gentle;
  codec.rounds += 2;
}

static NOINLINE unsigned encode(struct codec *c, unsigned x) {
  for (int round = 0; round < c->rounds; round++)
    x = c->method(x);
  return x;
}

static NOINLINE void finish(struct codec *c, unsigned x, unsigned char rounds) {
  printf("%x\n", x);
  c->rounds = rounds;
}

int main(int argc, char **argv) {
  int change = atoi(argv[1]), rounds = unknown(5);
  codec = (struct codec){gentle, 1};
  for (int f = 0; f < FRAMES; f++) { // GAINS
    finish(&codec, encode(&codec, f), rounds);
    if (f == change || (change == -2 && f > 20))
      change_mode();
  }
}
