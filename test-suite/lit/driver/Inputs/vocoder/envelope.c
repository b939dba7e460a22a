// The first half of a frame: finds the spectral envelope, and filters it out.
#include "vocoder.h"

static void remove_offset(struct vocoder *v, const int16_t *pcm, int16_t *out) {
  for (int i = 0; i < FRAME; i++) {
    v->dc += (pcm[i] * 256 - v->dc) >> 7;
    int32_t level = CLIP(pcm[i] - (v->dc >> 8)), tilted = level - Q15(v->last, 27000);
    out[i] = CLIP(tilted);
    v->last = level;
  }
}

static void taper(const int16_t *in, int16_t *out) {
#define WINDOW(k) out[k] = CLIP(Q15(in[k], 4000 + 4 * (k) * (FRAME - 1 - (k))));
#define QUARTERS(k) WINDOW(k) WINDOW(k + PART) WINDOW(k + 2 * PART) WINDOW(k + 3 * PART)
  EACH_48(QUARTERS)
}

static void correlate(const int16_t *signal, int64_t *r) {
#define CLEAR(k) r[k] = 0;
#define ADD(k) r[k] += signal[i] * signal[i - (k)];
  EACH_12(CLEAR, 0) CLEAR(ORDER)
  for (int i = ORDER; i < FRAME; i++) {
    EACH_12(ADD, 0) ADD(ORDER)
  }
}

static void reflect(const int64_t *r, int16_t *reflections) {
  int32_t forward[ORDER + 1], backward[ORDER + 1];
  int shift = 0;
  while (r[0] >> shift > INT16_MAX / 2)
    shift++;
#define START(k) forward[k] = backward[k] = CLIP(r[k] >> shift);
  EACH_12(START, 0) START(ORDER)
  for (int n = 0; n < ORDER; n++) {
    int32_t k = -forward[n + 1] * 32767 / ((backward[n] < 0 ? 0 : backward[n]) + 1);
    reflections[n] = k = (k > 30000 ? 30000 : k < -30000 ? -30000 : k) & ~255;
    assert(k > INT16_MIN);
#define UPDATE(m)                                                                                  \
  {                                                                                                \
    int32_t f = forward[ORDER - (m)], b = backward[ORDER - (m) - 1];                               \
    forward[ORDER - (m)] = CLIP(f + Q15(k, b));                                                    \
    backward[ORDER - (m)] = CLIP(b + Q15(k, f));                                                   \
  }
    EACH_12(UPDATE, 0)
  }
}

static void filter(struct vocoder *v, const int16_t *k, int16_t *signal) {
  for (int i = 0; i < PART; i++) {
    int32_t ahead = signal[i], behind = ahead;
#define SECTION(m)                                                                                 \
  {                                                                                                \
    int32_t delayed = v->lattice[m];                                                               \
    v->lattice[m] = behind;                                                                        \
    behind = CLIP(delayed + Q15(k[m], ahead));                                                     \
    ahead = CLIP(ahead + Q15(k[m], delayed));                                                      \
  }
    EACH_12(SECTION, 0)
    signal[i] = ahead;
  }
}

void whiten(struct vocoder *v, const int16_t *pcm, int16_t *residual, struct code *code) {
  int64_t r[ORDER + 1];
  int16_t tapered[FRAME];
  int16_t k[ORDER], *before = v->envelope[v->current], *now = v->envelope[v->current ^= 1];
  remove_offset(v, pcm, residual);
  taper(residual, tapered);
  correlate(tapered, r);
  reflect(r, code->reflections);
#define KEEP(m) now[m] = code->reflections[m];
#define BLEND(m) k[m] = CLIP((before[m] * (3 - part) + now[m] * (part + 1)) >> 2);
#define FILTER(n)                                                                                  \
  {                                                                                                \
    const int part = n;                                                                            \
    EACH_12(BLEND, 0) filter(v, k, residual + part * PART);                                        \
  }
  EACH_12(KEEP, 0) FILTER(0) FILTER(1) FILTER(2) FILTER(3)
}
