/* A frame loop of over 12,000 instructions once its callees are inlined. Each of the 24 stages has
 * one float of state. */
#include <stdio.h>

enum { N = 64 };
static float state[24];

#define TIMES4(s) s s s s
#define TIMES256(s) TIMES4(TIMES4(TIMES4(TIMES4(s))))

__attribute__((noinline)) static void stage(float *memory, float *x) {
    for (int i = 0; i < N; i++) {
        float v = x[i];
        TIMES256(v = v * 0.999f; v = v + 0.001f;) /* stands for a long straight kernel */
        x[i] = v;
    }
    for (int i = 0; i < N; i++) x[i] = *memory = 0.25f * *memory + 0.75f * x[i];
}
#define FOUR(k) stage(state + k, x); stage(state + k + 1, x); stage(state + k + 2, x); stage(state + k + 3, x);

int main(void) {
    short pcm[N];
    while (fread(pcm, sizeof pcm, 1, stdin) == 1) {
        float x[N];
        for (int i = 0; i < N; i++) x[i] = pcm[i];
        FOUR(0) FOUR(4) FOUR(8) FOUR(12) FOUR(16) FOUR(20)
        fwrite(x, sizeof x, 1, stdout);
    }
    return 0;
}
