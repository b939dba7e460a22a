/* A mastering chain for speech and music: DC block, low-pass FIR, tone controls, compressor and
 * look-ahead limiter. Reads and writes mono 16-bit PCM at 48 kHz.
 *
 *     clang-19 -O2 audio_filter.c -lm -o audio_filter
 *     ./audio_filter < in.pcm > out.pcm
 *     arecord -t raw -f S16_LE -r 48000 | ./audio_filter | aplay -t raw -f S16_LE -r 48000
 */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define RATE 48000
#define BLOCK 1024
#define TAPS 63
#define BANDS 3
#define LOOKAHEAD 64
#define PI 3.14159265358979323846

typedef struct {
  float x1, y1;
} DcBlock;

typedef struct {
  float taps[TAPS];
  float line[TAPS - 1 + BLOCK]; /* the end of the previous block, then this one */
} Fir;

typedef struct {
  float b0, b1, b2, a1, a2;
  float z1, z2;
} Biquad;

typedef struct {
  float threshold_db, slope, makeup_db;
  float attack, release;
  float reduction_db;
} Compressor;

typedef struct {
  float ceiling, attack, release;
  float peak, gain;
  float delay[LOOKAHEAD];
  int pos;
} Limiter;

/* The pole of a one-pole smoother with this time constant. */
static float pole(float ms) { return expf(-1000.0f / (ms * RATE)); }

static void dc_block(DcBlock *s, float *x, int n) {
  for (int i = 0; i < n; i++) {
    float y = x[i] - s->x1 + 0.9985f * s->y1;
    s->x1 = x[i];
    s->y1 = x[i] = y;
  }
}

/* A Blackman-windowed sinc. */
static void fir_init(Fir *f, double cutoff_hz) {
  double w = 2 * PI * cutoff_hz / RATE;
  memset(f, 0, sizeof *f);
  for (int k = 0; k < TAPS; k++) {
    int m = k - TAPS / 2;
    double phase = 2 * PI * k / (TAPS - 1);
    double window = 0.42 - 0.5 * cos(phase) + 0.08 * cos(2 * phase);
    f->taps[k] = (float)(window * (m ? sin(w * m) / m : w) / PI);
  }
}

static void fir(Fir *f, float *x, int n) {
  memcpy(f->line + TAPS - 1, x, n * sizeof *x);
  for (int i = 0; i < n; i++) {
    float sum = 0;
    for (int k = 0; k < TAPS; k++)
      sum += f->taps[k] * f->line[i + k];
    x[i] = sum;
  }
  memmove(f->line, f->line + n, (TAPS - 1) * sizeof *x);
}

static void peaking_init(Biquad *b, double hz, double gain_db, double q) {
  double a = pow(10, gain_db / 40), w = 2 * PI * hz / RATE;
  double alpha = sin(w) / (2 * q), a0 = 1 + alpha / a;
  b->b0 = (float)((1 + alpha * a) / a0);
  b->b1 = b->a1 = (float)(-2 * cos(w) / a0);
  b->b2 = (float)((1 - alpha * a) / a0);
  b->a2 = (float)((1 - alpha / a) / a0);
  b->z1 = b->z2 = 0;
}

static void biquad(Biquad *b, float *x, int n) {
  for (int i = 0; i < n; i++) {
    float y = b->b0 * x[i] + b->z1;
    b->z1 = b->b1 * x[i] - b->a1 * y + b->z2;
    b->z2 = b->b2 * x[i] - b->a2 * y;
    x[i] = y;
  }
}

static void compress(Compressor *c, float *x, int n) {
  for (int i = 0; i < n; i++) {
    float over_db = 20 * log10f(fabsf(x[i]) + 1e-6f) - c->threshold_db;
    float target = over_db > 0 ? over_db * c->slope : 0;
    float smoothing = target > c->reduction_db ? c->attack : c->release;
    c->reduction_db = target + smoothing * (c->reduction_db - target);
    x[i] *= powf(10, (c->makeup_db - c->reduction_db) / 20);
  }
}

static void limit(Limiter *l, float *x, int n) {
  for (int i = 0; i < n; i++) {
    l->peak = fmaxf(fabsf(x[i]), l->peak * l->release);
    float target = l->peak > l->ceiling ? l->ceiling / l->peak : 1;
    l->gain = target + l->attack * (l->gain - target);
    float delayed = l->delay[l->pos];
    l->delay[l->pos] = x[i];
    l->pos = (l->pos + 1) % LOOKAHEAD;
    x[i] = delayed * l->gain;
  }
}

static int16_t to_pcm(float x) {
  long v = lrintf(x * 32768);
  return (int16_t)(v > INT16_MAX ? INT16_MAX : v < INT16_MIN ? INT16_MIN : v);
}

int main(void) {
  DcBlock dc = {0};
  Fir lowpass;
  Biquad tone[BANDS];
  Compressor compressor = {.threshold_db = -24,
                           .slope = 0.75f,
                           .makeup_db = 12,
                           .attack = pole(5),
                           .release = pole(120)};
  Limiter limiter = {.ceiling = 0.89f, .attack = pole(0.3f), .release = pole(80), .gain = 1};

  fir_init(&lowpass, 15000);
  peaking_init(&tone[0], 120, 2.5, 0.8);
  peaking_init(&tone[1], 450, -3, 1.1);
  peaking_init(&tone[2], 3500, 2, 0.9);

  int16_t pcm[BLOCK];
  float block[BLOCK];
  int n;
  while ((n = (int)fread(pcm, sizeof *pcm, BLOCK, stdin)) > 0) {
    for (int i = 0; i < n; i++)
      block[i] = pcm[i] / 32768.0f;

    dc_block(&dc, block, n);
    fir(&lowpass, block, n);
    for (int band = 0; band < BANDS; band++)
      biquad(&tone[band], block, n);
    compress(&compressor, block, n);
    limit(&limiter, block, n);

    for (int i = 0; i < n; i++)
      pcm[i] = to_pcm(block[i]);
#ifdef CHECK_WRITES /* stop at the first write that fails */
    if (fwrite(pcm, sizeof *pcm, n, stdout) != (size_t)n || fflush(stdout)) {
      perror("audio_filter");
      return 1;
    }
#else
    fwrite(pcm, sizeof *pcm, n, stdout);
    fflush(stdout);
#endif
  }
  return ferror(stdin) || ferror(stdout);
}
