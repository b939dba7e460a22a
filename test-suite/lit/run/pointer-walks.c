// *out++ with a run-time row length, and an append cursor that advances only sometimes.
//
// RUN: %same %s

#include "../Inputs/work.h"

unsigned pixels[2000];
struct buffer {
  unsigned *words;
  int position;
};

NOINLINE unsigned *walk(unsigned *out, int height, int width) {
  for (int y = 0; y < height; y++) // GAINS
    for (int x = 0; x < width; x++)
      *out++ = slow(x + 100 * y);
  return out;
}

static NOINLINE void append(struct buffer *buffer, unsigned word) {
  buffer->words[buffer->position++] = word;
}

int main(void) {
  printf("%td\n", walk(pixels, unknown(100), unknown(17)) - pixels);
  struct buffer kept = {calloc(2000, sizeof(unsigned)), 0};
  for (int i = 0, n = unknown(500); i < n; i++) { // GAINS
    unsigned x = slow(pixels[i]);
    if (x % 3)
      append(&kept, x);
  }
  show(kept.words, kept.position * sizeof(unsigned));
}
