/* Tables that are filled on first use, inside the stream loop. -DEAGER fills them before it. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 128 };
static struct { int ready; float *basis, window[N]; } shared;

__attribute__((noinline)) static void prepare(void) {
    if (shared.ready) return;
    shared.basis = malloc(N * N * sizeof(float));
    if (!shared.basis) exit(1);
    for (int k = 0; k < N; k++)
        for (int i = 0; i < N; i++) shared.basis[k * N + i] = cosf(3.14159265f * (i + 0.5f) * k / N);
    for (int i = 0; i < N; i++) shared.window[i] = sinf(3.14159265f * (i + 0.5f) / N);
    shared.ready = 1;
}

#ifdef EAGER
#define ON_FIRST_USE()
#else
#define ON_FIRST_USE() prepare()
#endif

static void taper(float *x) {
    ON_FIRST_USE();
    for (int i = 0; i < N; i++) x[i] *= shared.window[i];
}

static void dct(float *out, const float *in) {
    ON_FIRST_USE();
    for (int k = 0; k < N; k++) {
        float sum = 0;
        for (int i = 0; i < N; i++) sum += shared.basis[k * N + i] * in[i];
        out[k] = sum;
    }
}

int main(void) {
    short pcm[N];
#ifdef EAGER
    prepare();
#endif
    while (fread(pcm, sizeof pcm, 1, stdin) == 1) {
        float x[N], y[N], z[N];
        for (int i = 0; i < N; i++) x[i] = pcm[i];
        taper(x);
        dct(y, x);
        for (int i = 0; i < N; i++) y[i] = logf(1 + fabsf(y[i]));
        dct(z, y);
        taper(z);
        fwrite(z, sizeof z, 1, stdout);
    }
    free(shared.basis);
    return 0;
}
