// A source and a sink that stand for converters, and some work to do between them.
#include <stdint.h>
#include <stdio.h>

static uint32_t noise = 7, digest;

static inline int next_sample(void) {
  noise = noise * 22695477u + 1;
  return noise >> 21;
}

static inline void put_sample(uint32_t sample) { digest = digest * 33 ^ sample; }

static inline int report(void) { return printf("%08lx\n", (unsigned long)digest) < 0; }

static inline uint32_t churn(uint32_t x, int rounds) {
  for (int round = 0; round < rounds; round++)
    x = (x ^ x >> 11) * 0x9e3779b1u + round;
  return x;
}
