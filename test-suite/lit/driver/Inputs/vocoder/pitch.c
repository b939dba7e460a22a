// The second half of a frame: predicts the residual from its own past, and quantises what is left.
#include "vocoder.h"

#include <string.h>

static const int16_t steps[16] = {4,   6,   10,  16,   26,   42,   68,   110,
                                  178, 288, 466, 754, 1220, 1974, 3194, 5168};

static void weigh(const int16_t *in, int16_t *out) {
#define TAP(k, weight) ((k) >= 0 && (k) < PART ? Q15(in[k], weight) : 0)
#define OUTER_TAPS(k) (TAP(k - 2, -1900) + TAP(k + 2, -1700) + TAP(k - 3, 600) + TAP(k + 3, 500))
#define WEIGH(k) out[k] = CLIP(TAP(k, 21000) + TAP(k - 1, 7300) + TAP(k + 1, 6900) + OUTER_TAPS(k));
  EACH_48(WEIGH)
}

static int find_lag(const int16_t *target, const int16_t *past, int16_t *gain) {
  int16_t scaled[PART];
  int32_t best = 0, energy = 1;
  int lag = SHORTEST_LAG;
#define SCALE(k) scaled[k] = CLIP(target[k] * 2) >> 7;
  EACH_48(SCALE)
  for (int candidate = SHORTEST_LAG; candidate <= LONGEST_LAG; candidate++) {
    int32_t match = 0;
#define MATCH(k) match += scaled[k] * past[(k) - candidate];
    EACH_48(MATCH)
    if (match > best)
      best = match, lag = candidate;
  }
  assert(lag >= SHORTEST_LAG && lag <= LONGEST_LAG);
#define SQUARE(k) energy += (past[(k) - lag] >> 3) * (past[(k) - lag] >> 4);
  EACH_48(SQUARE)
  *gain = best >= energy ? 7 : (int64_t)best * 8 / energy;
  return lag;
}

static void quantise(struct vocoder *v, const int16_t *target, int16_t *past, int lag, int gain,
                     int8_t *pulses) {
  int index = v->step_index;
  assert(index >= 0 && index < 16);
#define PULSE(k)                                                                                   \
  {                                                                                                \
    int32_t guess = past[(k) - lag] * gain >> 3, pulse = CLIP(target[k] - guess) / steps[index];   \
    pulses[k] = pulse = pulse > 1 ? 1 : pulse < -2 ? -2 : pulse;                                   \
    past[k] = CLIP(guess + pulse * steps[index]);                                                  \
    index = pulse == 1 || pulse == -2 ? index + (index < 15) : index - (index > 0);                \
  }
  EACH_48(PULSE)
  v->step_index = index;
}

void excite(struct vocoder *v, const int16_t *residual, struct code *code) {
  for (int part = 0; part < FRAME / PART; part++) {
    int16_t *past = v->history + LONGEST_LAG + part * PART, target[PART], gain;
    weigh(residual + part * PART, target);
    int lag = code->lags[part] = find_lag(target, past, &gain);
    code->gains[part] = (gain + v->recent_gains[v->next_gain]) / 2;
    v->recent_gains[v->next_gain] = gain;
    v->next_gain = v->next_gain == 7 ? 0 : v->next_gain + 1;
    quantise(v, target, past, lag, code->gains[part], code->pulses + part * PART);
  }
  memmove(v->history, v->history + FRAME, LONGEST_LAG * sizeof *v->history);
}
