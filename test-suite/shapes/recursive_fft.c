/* A block transform whose kernel is recursive. Each call fills out[0..n) before it reads it.
 * -fopenmp builds it as parallelised manually. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct { float re, im; } cpx;

static void transform(cpx *out, const short *in, int n, int step, const cpx *roots) {
    if (n == 1) { out->re = *in; out->im = 0; return; }
#ifdef COMPLAIN /* never reached for a power of two */
    if (n % 2) { fprintf(stderr, "bad size %d\n", n); return; }
#endif
    int half = n / 2;
    transform(out, in, half, 2 * step, roots);
    transform(out + half, in + step, half, 2 * step, roots);
    for (int k = 0; k < half; k++) {
        cpx w = roots[k * step], a = out[k], b = out[k + half];
        cpx t = { w.re * b.re - w.im * b.im, w.re * b.im + w.im * b.re };
        out[k] = (cpx){ a.re + t.re, a.im + t.im };
        out[k + half] = (cpx){ a.re - t.re, a.im - t.im };
    }
}

int main(int argc, char **argv) {
    int n = 1 << (argc > 1 ? atoi(argv[1]) & 15 : 10);
    short *in = malloc(n * sizeof *in);
    cpx *out = malloc(n * sizeof *out), *roots = malloc(n * sizeof *roots);
    if (!in || !out || !roots) return 1;
    for (int k = 0; k < n; k++)
        roots[k] = (cpx){ cosf(-6.2831853f * k / n), sinf(-6.2831853f * k / n) };
#ifndef _OPENMP
    while (fread(in, n * sizeof *in, 1, stdin) == 1) {
        transform(out, in, n, 1, roots);
        fwrite(out, sizeof *out, n, stdout);
    }
#else /* manually */
    if (!(in = realloc(in, 64 * n * sizeof *in)) || !(out = realloc(out, 64 * n * sizeof *out))) return 1;
    for (int got; (got = fread(in, n * sizeof *in, 64, stdin)) > 0; fwrite(out, n * sizeof *out, got, stdout))
#pragma omp parallel for
        for (int b = 0; b < got; b++) transform(out + b * n, in + b * n, n, 1, roots);
#endif
    free(in); free(out); free(roots);
    return 0;
}
