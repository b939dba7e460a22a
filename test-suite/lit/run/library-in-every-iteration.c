// Each iteration calls a library whose body is absent. The network is inside the iteration, and drains
// before each call.
//
// RUN: %same %s --tsan

#include "../Inputs/work.h"

enum { WORDS = 600 };

// Weak, so that the compiler cannot rely on these bodies.
__attribute__((weak)) UNTOUCHED int library_read(unsigned *words) {
  static int blocks;
  fill(words, WORDS);
  words[0] += blocks;
  return ++blocks < 6 ? WORDS - blocks : 0;
}

__attribute__((weak)) void library_write(const unsigned *words, int count) { show(words, 4 * count); }

int main(void) {
  unsigned in[WORDS], out[WORDS], state = 0;
  for (int count; (count = library_read(in));) {
    for (int i = 0; i < count; i++) // GAINS
      out[i] = state = mix(state + slow(in[i]));
    library_write(out, count);
  }
}
