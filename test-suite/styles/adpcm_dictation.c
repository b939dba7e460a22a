/* Dictation recorder back end: 48 kHz PCM is low-passed, decimated by 3 and IMA ADPCM coded by trial search.
 * Parallelism: the decimator and the encoder keep separate state and can be pipelined block by block. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <math.h>

#define TAPS 191
#define NOUT 512
#define NIN (3 * NOUT)
#define TAPE (NIN * 64)

struct ima { int pred, index; };
static int steps[89];
static const int adjust[8] = { -1, -1, -1, -1, 2, 4, 6, 8 };
static float coef[TAPS], work[TAPS - 1 + NIN];

static void decimate(const short *in, const short *end, short *out)
{
    float *w = work + TAPS - 1;
    const float *base;

    while (in < end)
        *w++ = *in++;
    for (base = work; base + TAPS <= w; base += 3) {
        const float *x = base, *c = coef, *ce = coef + TAPS;
        float acc = 0;
        while (c != ce)
            acc += *c++ * *x++;
        *out++ = (short)(acc > 32767 ? 32767 : acc < -32768 ? -32768 : acc);
    }
    memmove(work, w - (TAPS - 1), (TAPS - 1) * sizeof *work);
}

static int apply(struct ima *s, int code)
{
    int d = ((2 * (code & 7) + 1) * steps[s->index]) >> 3;

    s->pred += code & 8 ? -d : d;
    if (s->pred > 32767) s->pred = 32767;
    if (s->pred < -32768) s->pred = -32768;
    s->index += adjust[code & 7];
    if (s->index < 0) s->index = 0;
    if (s->index > 88) s->index = 88;
    return s->pred;
}

/* Try each code and keep the one that also leaves us well placed for the next sample. */
static int choose(struct ima *s, int now, int next)
{
    long best = -1;
    int code, pick = 0;

    for (code = 0; code < 16; code++) {
        struct ima t = *s;
        long e = labs((long)now - apply(&t, code));
        int d = next - t.pred, q = abs(d) * 4 / steps[t.index];
        e += labs((long)next - apply(&t, (q > 7 ? 7 : q) | (d < 0 ? 8 : 0)));
        if (best < 0 || e < best) { best = e; pick = code; }
    }
    apply(s, pick);
    return pick;
}

static unsigned char *encode(struct ima *s, const short *p, const short *end, unsigned char *o)
{
    *o++ = (unsigned char)s->pred;
    *o++ = (unsigned char)((unsigned)s->pred >> 8);
    *o++ = (unsigned char)s->index;
    while (p < end) {
        int a = *p++, b = *p++;
        int lo = choose(s, a, b);
        *o++ = (unsigned char)(lo | choose(s, b, p < end ? *p : b) << 4);
    }
    return o;
}

int main(int argc, char **argv)
{
    static short tape[TAPE];
    short pcm[NOUT], *p;
    unsigned char out[3 + NOUT / 2], *o;
    struct ima st = { 0, 0 };
    long blocks = 17L * (argc > 1 ? atoi(argv[1]) : 100);
    unsigned r = 1;
    int i;

    for (i = 0; i < 89; i++)
        steps[i] = (int)(7 * pow(1.1, i) + 0.5);
    for (i = 0; i < TAPS; i++) {
        double t = i - TAPS / 2;
        coef[i] = (t ? sin(0.95 * t) / (3.14159265 * t) : 0.3024) * (0.54 + 0.46 * cos(6.2831853 * t / TAPS));
    }
    for (p = tape, i = 0; p < tape + TAPE; i++) {
        r = r * 69069 + 1;
        *p++ = (short)(9000 * sin(i * 0.031) * sin(i * 0.0007) + (int)(r >> 21) - 1024);
    }
    for (p = tape; blocks-- > 0; p += NIN) {
        if (p == tape + TAPE)
            p = tape;
        decimate(p, p + NIN, pcm);
        o = encode(&st, pcm, pcm + NOUT, out);
        fwrite(out, 1, o - out, stdout);
    }
    return 0;
}
