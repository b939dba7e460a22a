// A fixed-point speech coder, written as such codecs are: one context for all state, saturating
// arithmetic in macros, unrolled filters, and asserts.
#include <assert.h>
#include <stdint.h>

enum { FRAME = 192, PART = 48, ORDER = 12, SHORTEST_LAG = 48, LONGEST_LAG = 144, CODE_BYTES = 64 };

struct vocoder {
  int32_t dc;
  int16_t last;
  int16_t envelope[2][ORDER];
  int16_t current;
  int16_t lattice[ORDER];
  int16_t history[LONGEST_LAG + FRAME];
  int16_t step_index;
  int16_t recent_gains[8];
  int16_t next_gain;
  long frames;
};

struct code {
  int16_t reflections[ORDER];
  int16_t lags[FRAME / PART], gains[FRAME / PART];
  int8_t pulses[FRAME];
};

#define CLIP(x) ((x) > INT16_MAX ? INT16_MAX : (x) < INT16_MIN ? INT16_MIN : (x))
#define Q15(a, b) ((int32_t)(a) * (b) + 16384 >> 15)

#define EACH_4(DO, k) DO(k) DO(k + 1) DO(k + 2) DO(k + 3)
#define EACH_12(DO, k) EACH_4(DO, k) EACH_4(DO, k + 4) EACH_4(DO, k + 8)
#define EACH_48(DO) EACH_12(DO, 0) EACH_12(DO, 12) EACH_12(DO, 24) EACH_12(DO, 36)

struct vocoder *vocoder_new(void);
void vocoder_encode(struct vocoder *, const int16_t *pcm, uint8_t *bytes);
void whiten(struct vocoder *, const int16_t *pcm, int16_t *residual, struct code *);
void excite(struct vocoder *, const int16_t *residual, struct code *);
