// Counts, sizes and offsets that do not fit in 32 bits, or that wrap round in them.
//
// RUN: %same %s --target=arm-linux-gnueabihf

#include "../Inputs/work.h"

enum { N = 400 };
unsigned table[N + 1], out[N];

// The count's low word is 3.
static NOINLINE void long_count(uint64_t count) {
  for (uint64_t i = 0; i < count; i++) { // RUNS
    if (i % 512 == N)
      break;
    printf("%u\n", slow(i));
  }
}

// Each iteration reads what the last one wrote, by two offsets whose sum is small only modulo 2^32.
static NOINLINE void far_subscripts(unsigned *words, const unsigned *keys, int n) {
  for (int i = 0; i < n; i++) {
    unsigned before = words[(keys[i] & 0x7fffffff) - 0x3fffff00];
    words[0] = slow(before + i);
    out[i] = before;
  }
}

// A unit's share of the channel is 2^32 bytes and a few, by its bound.
static NOINLINE void wide_channel(int n, unsigned most) {
  unsigned state = 1;
  for (int i = 0; i < n; i++)
    for (unsigned k = 0; k < most; k++) {
      if (table[k] == 0)
        break;
      state = state * 3 + slow(i + k);
    }
  printf("%u\n", state);
}

int main(void) {
  long_count(((uint64_t)unknown(1) << 32) + 3);
  unsigned keys[N], words[2] = {0};
  for (int i = 0; i < N; i++)
    keys[i] = unknown(0x3fffff00);
  far_subscripts(words, keys, unknown(N));
  show(out, sizeof out);
  fill(table, 200);
  table[0] = 1;
  wide_channel(unknown(40), unknown((1 << 30) + 1));
}
