// The only cut is four calls down, in a function that each iteration calls twice.
//
// RUN: %same %s

#include "../Inputs/work.h"

struct codec {
  unsigned front, back;
};

static NOINLINE void fourth(struct codec *codec, unsigned x) {
  codec->front = slow(codec->front + x);
  codec->back = slow(codec->back ^ codec->front);
}
static NOINLINE void third(struct codec *codec, unsigned x) {
  fourth(codec, x);
  fourth(codec, ~x);
}
static NOINLINE void second(struct codec *codec, unsigned x) { third(codec, x * 3); }
static NOINLINE void first(struct codec *codec, unsigned x) { second(codec, x + 1); }

int main(void) {
  struct codec codec = {1, 2};
  for (int i = 0, n = unknown(300); i < n; i++) // GAINS
    first(&codec, i);
  show(&codec, sizeof codec);
}
