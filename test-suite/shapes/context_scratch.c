/* A codec "handle": sizes and work buffers are members of a heap structure, set by create().
 * Its stages are window (serial), analysis, smoothing (serial) and synthesis. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct { int n, passes; float *work, *gain; } plan;
typedef struct { int n, frames; plan *plan; float *history, *frame, *noise; } codec;

static void *zeroed(size_t n) { void *p = calloc(n, 1); if (!p) exit(1); return p; }

__attribute__((noinline)) static codec *create(int n, int passes) {
    codec *c = zeroed(sizeof *c);
    c->n = n;
    c->history = zeroed(n * sizeof(float));
    c->frame = zeroed(2 * n * sizeof(float));
    c->noise = zeroed(2 * n * sizeof(float));
    c->plan = zeroed(sizeof *c->plan);
    *c->plan = (plan){ 2 * n, passes, zeroed(2 * n * sizeof(float)), zeroed(n * sizeof(float)) };
    for (int i = 0; i < n; i++) c->plan->gain[i] = 0.6f + 0.1f * cosf(i);
    return c;
}

/* In place, by passes that alternate between the caller's array and the plan's work buffer. */
static void butterflies(const plan *p, float *x) {
    float *from = x, *to = p->work;
    int half = p->n / 2;
    for (int pass = 0; pass < p->passes; pass++) {
        for (int i = 0; i < half; i++) {
            to[2 * i] = (from[i] + from[half + i]) * p->gain[i];
            to[2 * i + 1] = (from[i] - from[half + i]) * p->gain[i];
        }
        float *t = from; from = to; to = t;
    }
    if (from != x) for (int i = 0; i < p->n; i++) x[i] = from[i];
}

static void process(codec *c, short *pcm) {
    for (int i = 0; i < c->n; i++) c->frame[i] = c->history[i];
    for (int i = 0; i < c->n; i++) c->frame[c->n + i] = c->history[i] = pcm[i];
    butterflies(c->plan, c->frame);
    for (int i = 0; i < 2 * c->n; i++) {
        c->noise[i] = 0.9f * c->noise[i] + 0.1f * fabsf(c->frame[i]);
        c->frame[i] *= fabsf(c->frame[i]) / (1 + c->noise[i] + fabsf(c->frame[i]));
    }
    butterflies(c->plan, c->frame);
    for (int i = 0; i < c->n; i++) pcm[i] = fmaxf(-32000, fminf(32000, c->frame[i]));
    c->frames++;
}

int main(int argc, char **argv) {
    short pcm[1024];
    int n = argc > 1 ? 1 + (atoi(argv[1]) & 1023) : 512;
    codec *c = create(n, 100 + argc);
    while (fread(pcm, n * sizeof *pcm, 1, stdin) == 1) {
        process(c, pcm);
        fwrite(pcm, sizeof *pcm, n, stdout);
    }
    free(c->plan->work); free(c->plan->gain); free(c->plan);
    free(c->history); free(c->frame); free(c->noise); free(c);
    return 0;
}
