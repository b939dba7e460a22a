/* Cache lines as values. Bit k of a mask stands for byte k. */
#ifndef KPN_SCOUT_LINE_H
#define KPN_SCOUT_LINE_H

#include "../arith.h"
#include <emmintrin.h>
#include <stdbool.h>

#define ALL_BYTES UINT64_MAX
#define INLINE static inline __attribute__((always_inline))

struct line {
  _Alignas(CACHE_LINE) __m128i part[4];
};

#define EACH_PART(i) _Pragma("unroll") for (int i = 0; i < 4; i++)

INLINE void copy_line(struct line *to, const struct line *from) {
  EACH_PART(i)
  to->part[i] = from->part[i];
}

/* Past the caches: taking a line back from another core's costs up to ten times as much. */
INLINE void stream_line(struct line *to, const struct line *from) {
  EACH_PART(i)
  _mm_stream_si128(&to->part[i], from->part[i]);
}

INLINE void fill_line(struct line *to, char byte) {
  EACH_PART(i)
  to->part[i] = _mm_set1_epi8(byte);
}

INLINE uint64_t high_bits(const struct line *line) {
  uint64_t mask = 0;
  EACH_PART(i)
  mask |= (uint64_t)_mm_movemask_epi8(line->part[i]) << 16 * i;
  return mask;
}

INLINE bool are_equal(const struct line *a, const struct line *b) {
  __m128i bits = _mm_setzero_si128();
  EACH_PART(i) bits |= a->part[i] ^ b->part[i];
  return _mm_movemask_epi8(_mm_cmpeq_epi8(bits, _mm_setzero_si128())) == 0xffff;
}

INLINE uint64_t differing_bytes(const struct line *a, const struct line *b) {
  struct line equal;
  EACH_PART(i)
  equal.part[i] = _mm_cmpeq_epi8(a->part[i], b->part[i]);
  __m128i all = equal.part[0] & equal.part[1] & equal.part[2] & equal.part[3];
  return _mm_movemask_epi8(all) == 0xffff ? 0 : ~high_bits(&equal);
}

/* 0xff for each byte of the mask, and 0 for the others. */
INLINE void spread_mask(struct line *to, uint64_t mask) {
  __m128i bits = _mm_set1_epi64x(0x8040201008040201), bytes = _mm_cvtsi64_si128(mask);
  __m128i twice = _mm_unpacklo_epi8(bytes, bytes);
  __m128i low = _mm_unpacklo_epi16(twice, twice), high = _mm_unpackhi_epi16(twice, twice);
  to->part[0] = _mm_cmpeq_epi8(_mm_unpacklo_epi32(low, low) & bits, bits);
  to->part[1] = _mm_cmpeq_epi8(_mm_unpackhi_epi32(low, low) & bits, bits);
  to->part[2] = _mm_cmpeq_epi8(_mm_unpacklo_epi32(high, high) & bits, bits);
  to->part[3] = _mm_cmpeq_epi8(_mm_unpackhi_epi32(high, high) & bits, bits);
}

#endif
