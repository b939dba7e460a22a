#include "vocoder.h"

#include <stdlib.h>

struct vocoder *vocoder_new(void) { return calloc(1, sizeof(struct vocoder)); }

static void pack(const struct code *code, uint8_t *bytes) {
#define REFLECTION(k) *bytes++ = code->reflections[k] >> 8;
#define PITCH(k) *bytes++ = code->lags[k] * 7 + code->gains[k];
#define TWO_BITS(k) (code->pulses[k] & 3)
#define PULSES(k)                                                                                  \
  *bytes++ = TWO_BITS(4 * (k)) | TWO_BITS(4 * (k) + 1) << 2 | TWO_BITS(4 * (k) + 2) << 4 |         \
             TWO_BITS(4 * (k) + 3) << 6;
  EACH_12(REFLECTION, 0) EACH_4(PITCH, 0) EACH_48(PULSES)
}

void vocoder_encode(struct vocoder *v, const int16_t *pcm, uint8_t *bytes) {
  int16_t residual[FRAME];
  struct code code;
  whiten(v, pcm, residual, &code);
  excite(v, residual, &code);
  pack(&code, bytes);
  v->frames++;
}
