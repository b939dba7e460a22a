/* Broadcast 5.1 conformance pass: room EQ, 4x true-peak metering and a running loudness log on planar audio.
 * Parallelism: the six channels are independent until their energies are summed at the end of each block. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BANDS  8
#define PHASES 4
#define TP_LEN 16

typedef struct Biquad { double b0, b1, b2, a1, a2, s1, s2; } Biquad;
typedef struct ChannelState {
    Biquad eq[BANDS];
    float  hist[TP_LEN], peak;
    double energy;
} ChannelState;

static float interp[PHASES][TP_LEN];

static float **alloc_planes(int channels, int nb_samples)
{
    float **p = malloc(channels * sizeof(*p));
    if (!p)
        abort();
    for (int ch = 0; ch < channels; ch++)
        if (!(p[ch] = calloc(nb_samples, sizeof(**p))))
            abort();
    return p;
}

static void free_planes(float **p, int channels)
{
    for (int ch = 0; ch < channels; ch++)
        free(p[ch]);
    free(p);
}

static Biquad peaking(double hz, double db)
{
    double A = pow(10, db / 40), w = 6.283185307 * hz / 48000, al = sin(w) / 2.8, a0 = 1 + al / A;
    return (Biquad){ (1 + al * A) / a0, -2 * cos(w) / a0, (1 - al * A) / a0,
                     -2 * cos(w) / a0, (1 - al / A) / a0, 0, 0 };
}

static void equalize(ChannelState *st, float **dst, float **src, int offset, int channels, int nb_samples)
{
    for (int ch = 0; ch < channels; ch++) {
        for (int i = 0; i < nb_samples; i++) {
            double x = src[ch][offset + i];
            for (int b = 0; b < BANDS; b++) {
                Biquad *f = &st[ch].eq[b];
                double y = f->b0 * x + f->s1;
                f->s1 = f->b1 * x - f->a1 * y + f->s2;
                f->s2 = f->b2 * x - f->a2 * y;
                x = y;
            }
            dst[ch][i] = x;
        }
    }
}

static void meter(ChannelState *st, float **src, int channels, int nb_samples)
{
    for (int ch = 0; ch < channels; ch++) {
        ChannelState *c = &st[ch];
        c->energy = 0;
        for (int i = 0; i < nb_samples; i++) {
            memmove(c->hist + 1, c->hist, (TP_LEN - 1) * sizeof(float));
            c->hist[0] = src[ch][i];
            c->energy += src[ch][i] * src[ch][i];
            for (int p = 0; p < PHASES; p++) {
                float v = 0;
                for (int k = 0; k < TP_LEN; k++)
                    v += interp[p][k] * c->hist[k];
                c->peak = fmaxf(c->peak, fabsf(v));
            }
        }
    }
}

int main(int argc, char **argv)
{
    static const double weight[] = { 1, 1, 1, 0, 1.41, 1.41 };
    const int channels = 6, block = 4800, loop_blocks = 7;
    int nb_blocks = 240 * (argc > 1 ? atoi(argv[1]) : 100) / 100;
    float **programme = alloc_planes(channels, block * loop_blocks);
    float **frame     = alloc_planes(channels, block);
    ChannelState *st  = calloc(channels, sizeof(*st));
    double smoothed = 0;

    if (!st)
        return 1;
    for (int p = 0; p < PHASES; p++)
        for (int k = 0; k < TP_LEN; k++) {
            double t = 3.14159265 * (k - 8 + (p + 0.5) / PHASES);
            interp[p][k] = sin(t) / t * (0.5 + 0.5 * cos(t / 8));
        }
    for (int ch = 0; ch < channels; ch++) {
        for (int b = 0; b < BANDS; b++)
            st[ch].eq[b] = peaking(63 << b, (b * 5 + ch) % 7 - 3);
        for (int i = 0; i < block * loop_blocks; i++)
            programme[ch][i] = 0.2f * sinf(i * 0.013f * (ch + 1)) + (i * 7919 % 1009 - 504) * 1e-4f;
    }

    for (int n = 0; n < nb_blocks; n++) {
        double power = 0;
        equalize(st, frame, programme, n % loop_blocks * block, channels, block);
        meter(st, frame, channels, block);
        for (int ch = 0; ch < channels; ch++)
            power += weight[ch] * st[ch].energy / block;
        smoothed += 0.25 * (power - smoothed);
        if (n % 10 == 9)
            printf("t=%3ds  M=%.5f dB\n", (n + 1) / 10, 10 * log10(smoothed) - 0.691);
    }
    for (int ch = 0; ch < channels; ch++)
        printf("ch%d true peak %.6f\n", ch, st[ch].peak);

    free(st);
    free_planes(frame, channels);
    free_planes(programme, channels);
    return 0;
}
