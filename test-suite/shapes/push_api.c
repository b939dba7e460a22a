/* A library call that takes any number of samples: a while loop fills an internal frame, and
 * processes it when it is full. */
#include <stdio.h>
#include <string.h>

enum { FRAME = 576, TAPS = 128 };
static struct { int fill; float last, frame[FRAME + TAPS], taps[TAPS]; } enc;

static void encode_frame(void) {
    float y[FRAME];
    short pcm[FRAME];
    for (int i = 0; i < FRAME; i++) {
        float sum = 0;
        for (int k = 0; k < TAPS; k++) sum += enc.taps[k] * enc.frame[i + k];
        y[i] = sum;
    }
    for (int i = 0; i < FRAME; i++) pcm[i] = enc.last = 0.5f * enc.last + 0.25f * y[i];
    fwrite(pcm, sizeof pcm, 1, stdout);
    memmove(enc.frame, enc.frame + FRAME, TAPS * sizeof(float));
}

static void feed(const short *in, int n) {
    while (n > 0) {
        int take = FRAME - enc.fill < n ? FRAME - enc.fill : n;
        for (int i = 0; i < take; i++) enc.frame[TAPS + enc.fill + i] = in[i];
        enc.fill += take, in += take, n -= take;
        if (enc.fill == FRAME) { encode_frame(); enc.fill = 0; }
    }
}

int main(void) {
    short in[1024];
    size_t n;
    for (int k = 0; k < TAPS; k++) enc.taps[k] = (k % 7 + 1) / (8.0f * TAPS);
    while ((n = fread(in, sizeof *in, 1024, stdin)) > 0) feed(in, n);
    return 0;
}
