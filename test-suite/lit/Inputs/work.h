// Work for the loops under test. What only sets up or reports is optnone, so it gets no network.
#include <assert.h>
#include <errno.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// KPN_STATS knows a loop by its line alone, so these must differ from any test's.
#line 1000

#define NOINLINE __attribute__((noinline))
#define UNTOUCHED __attribute__((noinline, optnone))

static inline unsigned mix(unsigned x) { return (x ^ x >> 15) * 0x2c1b3c6du + 1; }

// Heavy enough to be worth a task, and plainly unable to fault or hang.
static inline __attribute__((always_inline)) unsigned churn(unsigned x) {
  for (int k = 0; k < 200; k++)
    x = mix(x) + k;
  return x;
}

// The same as a call.
static NOINLINE unsigned slow(unsigned x) { return churn(x); }

// Hides a constant from the optimiser.
static inline int unknown(int value) {
  volatile int hidden = value;
  return hidden;
}

static UNTOUCHED void fill(unsigned *words, int count) {
  for (int k = 0; k < count; k++)
    words[k] = mix(mix(k));
}

static UNTOUCHED void show(const void *bytes, size_t size) {
  unsigned hash = 1;
  for (size_t k = 0; k < size; k++)
    hash = mix(hash + ((const unsigned char *)bytes)[k]);
  printf("%08x\n", hash);
}
