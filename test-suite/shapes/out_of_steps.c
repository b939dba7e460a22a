/* A frame loop of 100 short stages, each with one float of state. Its dependences take more steps
 * than the analysis has, except with -DFEW. */
#include <stdio.h>

enum { N = 256 };
static float state[100];

__attribute__((noinline)) static void stage(int id, float *x) {
    float y[N], s = state[id], peak = 1;
    for (int i = 0; i < N; i++) y[i] = s = 0.25f * s + 0.75f * x[i];
    for (int i = 0; i < N; i++) if (y[i] > peak) peak = y[i];
    for (int i = 0; i < N; i++) x[i] = (y[i] - 0.5f * y[(i + id) % N]) / peak;
    state[id] = s;
}
#define FIVE(k) stage(k, x); stage(k + 1, x); stage(k + 2, x); stage(k + 3, x); stage(k + 4, x);
#define TWENTY(k) FIVE(k) FIVE(k + 5) FIVE(k + 10) FIVE(k + 15)

int main(void) {
    short pcm[N];
    while (fread(pcm, sizeof pcm, 1, stdin) == 1) {
        float x[N];
        for (int i = 0; i < N; i++) x[i] = pcm[i];
        TWENTY(0)
#ifndef FEW
        TWENTY(20) TWENTY(40) TWENTY(60) TWENTY(80)
#endif
        fwrite(x, sizeof x, 1, stdout);
    }
    return 0;
}
