// Software-defined FM receiver: tunes and channel-filters 8-bit IQ, then demodulates and filters the audio.
// Parallelism: the tuner object and the demodulator object can run as a pipeline over IQ buffers.
#include <complex.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BUF = 4096, DECIM = 4, CAPTURE = 16 * BUF };

typedef struct { float *h; unsigned len; } kernel_t;
typedef struct tuner_s { kernel_t k; float complex *win, *out, lo, step; } *tuner;
typedef struct demod_s { kernel_t k; float *win; int16_t *pcm; float complex prev; float deemph; } *demod;
typedef struct { tuner rf; demod af; uint32_t hash; unsigned long samples; } radio_t;

static void *zalloc(size_t n, size_t sz) {
    void *p = calloc(n, sz);
    if (!p) { perror("calloc"); exit(1); }
    return p;
}

static kernel_t kernel_design(unsigned len, float fc) {
    kernel_t k = { zalloc(len, sizeof(float)), len };
    for (unsigned i = 0; i < len; i++) {
        float t = i - (len - 1) * 0.5f;
        k.h[i] = sinf(6.2831853f * fc * t) / (3.1415927f * t) * (0.5f + 0.5f * cosf(6.2831853f * t / len));
    }
    return k;
}

static tuner tuner_create(unsigned taps, float offset) {
    tuner q = zalloc(1, sizeof *q);
    q->k = kernel_design(taps, 0.1f);
    q->win = zalloc(taps + BUF, sizeof *q->win);
    q->out = zalloc(BUF / DECIM, sizeof *q->out);
    q->lo = 1;
    q->step = cexpf(-I * offset);
    return q;
}

static void tuner_destroy(tuner q) { free(q->k.h); free(q->win); free(q->out); free(q); }

static unsigned tuner_execute(tuner q, const uint8_t *iq, unsigned n) {
    unsigned m = 0;
    for (unsigned i = 0; i < n; i++) {
        q->win[q->k.len + i] = ((iq[2 * i] - 127.5f) + (iq[2 * i + 1] - 127.5f) * I) * q->lo;
        q->lo *= q->step;
    }
    q->lo /= cabsf(q->lo);
    for (unsigned i = 0; i < n; i += DECIM) {
        float complex y = 0;
        for (unsigned j = 0; j < q->k.len; j++) y += q->k.h[j] * q->win[i + j];
        q->out[m++] = y;
    }
    memmove(q->win, q->win + n, q->k.len * sizeof *q->win);
    return m;
}

static demod demod_create(unsigned taps) {
    demod q = zalloc(1, sizeof *q);
    q->k = kernel_design(taps, 0.06f);
    q->win = zalloc(taps + BUF / DECIM, sizeof *q->win);
    q->pcm = zalloc(BUF / DECIM, sizeof *q->pcm);
    q->prev = 1;
    return q;
}

static void demod_destroy(demod q) { free(q->k.h); free(q->win); free(q->pcm); free(q); }

static unsigned demod_execute(demod q, const float complex *x, unsigned n) {
    unsigned m = 0;
    for (unsigned i = 0; i < n; i++) {
        q->deemph += 0.2f * (cargf(x[i] * conjf(q->prev)) - q->deemph);
        q->win[q->k.len + i] = q->deemph;
        q->prev = x[i];
    }
    for (unsigned i = 0; i < n; i += 4) {
        float y = 0;
        for (unsigned j = 0; j < q->k.len; j++) y += q->k.h[j] * q->win[i + j];
        q->pcm[m++] = (int16_t)lrintf(y * 4000);
    }
    memmove(q->win, q->win + n, q->k.len * sizeof *q->win);
    return m;
}

static radio_t *radio_create(void) {
    radio_t *r = zalloc(1, sizeof *r);
    r->rf = tuner_create(64, 0.7f);
    r->af = demod_create(224);
    r->hash = 2166136261u;
    return r;
}

static void radio_destroy(radio_t *r) { tuner_destroy(r->rf); demod_destroy(r->af); free(r); }

static void radio_push(radio_t *r, const uint8_t *iq, unsigned n) {
    n = tuner_execute(r->rf, iq, n);
    n = demod_execute(r->af, r->rf->out, n);
    for (unsigned i = 0; i < n; i++) r->hash = (r->hash ^ (uint16_t)r->af->pcm[i]) * 16777619u;
    r->samples += n;
}

int main(int argc, char *argv[]) {
    int buffers = 27 * (argc > 1 ? atoi(argv[1]) : 100);
    uint8_t *capture = zalloc(CAPTURE, 2);
    double phase = 0;
    for (int i = 0; i < CAPTURE; i++) {
        phase += 0.7 + 0.25 * sin(i * 0.006);
        capture[2 * i] = (uint8_t)(128 + 100 * cos(phase));
        capture[2 * i + 1] = (uint8_t)(128 + 100 * sin(phase));
    }
    radio_t *r = radio_create();
    for (int b = 0; b < buffers; b++) radio_push(r, capture + 2 * BUF * (b % (CAPTURE / BUF)), BUF);
    printf("%lu samples, fnv %08x\n", r->samples, (unsigned)r->hash);
    radio_destroy(r);
    free(capture);
    return 0;
}
