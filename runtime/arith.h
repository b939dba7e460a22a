/* Integer arithmetic that saturates, so that a size too large to represent is merely too large. */
#ifndef KPN_ARITH_H
#define KPN_ARITH_H

#include "abi.h"
#include "footprint.h"

enum { CACHE_LINE = KPN_LINE };

/* Durations are in nanoseconds, except costs per iteration, which are in picoseconds. */
#define MICROSECONDS(n) ((n) * INT64_C(1000))
#define MILLISECONDS(n) ((n) * INT64_C(1000000))

static inline uint64_t min(uint64_t a, uint64_t b) { return a < b ? a : b; }
static inline uint64_t max(uint64_t a, uint64_t b) { return a > b ? a : b; }
static inline uint64_t clamp(uint64_t x, uint64_t low, uint64_t high) {
  return min(max(x, low), high);
}

static inline uint64_t plus(uint64_t a, uint64_t b) { return a + b < a ? UINT64_MAX : a + b; }
static inline uint64_t times(uint64_t a, uint64_t b) {
  uint64_t product;
  return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

static inline uint64_t whole_lines(uint64_t bytes) {
  return plus(bytes, CACHE_LINE - 1) & ~(uint64_t)(CACHE_LINE - 1);
}

/* The three ways round of ns = count * ps / 1000. */
static inline uint64_t duration_of(uint64_t count, uint64_t ps) { return times(count, ps) / 1000; }
static inline uint64_t count_in(uint64_t ns, uint64_t ps) { return times(ns, 1000) / max(ps, 1); }
static inline uint64_t cost_of(uint64_t ns, uint64_t count) {
  return max(times(ns, 1000) / max(count, 1), 1);
}

#endif
