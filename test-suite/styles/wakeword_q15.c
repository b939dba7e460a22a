/* Fixed-point wake-word spotter: Q15 FFT log-band features go through a small int8 recurrent network.
 * Parallelism: feature extraction and the network use separate scratch and can be pipelined frame by frame. */
#include <assert.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef int16_t Word16;
typedef int32_t Word32;

#define L_FFT    512
#define L_HOP    160
#define N_BAND   32
#define N_HID    176
#define N_FRAMES 200

static Word16 cos_tab[L_FFT], rev_tab[L_FFT], speech[N_FRAMES * L_HOP + L_FFT];
static int8_t w_tab[N_HID][N_BAND + N_HID];

static Word16 saturate (Word32 x)
{
    return (Word16) (x > 32767 ? 32767 : x < -32768 ? -32768 : x);
}

static Word16 Log2_q8 (uint32_t x)
{
    Word16 e = 0;
    assert (x > 0);
    while (x >> e > 1) e++;
    return (Word16) (e * 256 + (((uint64_t) x << 8 >> e) & 255));
}

static void Fft_q15 (Word16 re[], Word16 im[], int n)
{
    int half, i, j;
    assert (n == L_FFT);
    for (half = 1; half < n; half *= 2)
        for (j = 0; j < half; j++)
        {
            int k = j * (n / 2 / half);
            Word32 c = cos_tab[k], s = cos_tab[k + n / 4];
            for (i = j; i < n; i += 2 * half)
            {
                Word32 tr = (c * re[i + half] - s * im[i + half]) >> 15;
                Word32 ti = (c * im[i + half] + s * re[i + half]) >> 15;
                re[i + half] = saturate ((re[i] - tr) >> 1);
                im[i + half] = saturate ((im[i] - ti) >> 1);
                re[i] = saturate ((re[i] + tr) >> 1);
                im[i] = saturate ((im[i] + ti) >> 1);
            }
        }
}

static void Features (const Word16 x[],   /* (i) Q15 : speech     */
                      Word16 feat[])      /* (o) Q8  : log bands  */
{
    static Word16 re[L_FFT], im[L_FFT], mean[N_BAND];
    int i, b, k = 1;

    for (i = 0; i < L_FFT; i++)
    {
        re[rev_tab[i]] = (Word16) ((x[i] * ((32767 - cos_tab[i]) >> 1)) >> 15);
        im[i] = 0;
    }
    Fft_q15 (re, im, L_FFT);
    for (b = 0; b < N_BAND; b++)
    {
        uint32_t e = 1;
        for (i = 0; i < 2 + b / 3; i++, k++)
            e += (uint32_t) (re[k] * re[k] >> 4) + (uint32_t) (im[k] * im[k] >> 4);
        assert (k <= L_FFT / 2);
        feat[b] = saturate (Log2_q8 (e) - mean[b]);
        mean[b] = saturate (mean[b] + (feat[b] >> 5));
    }
}

static Word16 Network (const Word16 feat[],   /* (i)   Q8 : log bands */
                       Word16 mem[])          /* (i/o) Q8 : hidden    */
{
    static Word16 vec[N_BAND + N_HID];
    Word32 score = 0;
    int i, j;

    assert (feat != NULL && mem != NULL);
    memcpy (vec, feat, N_BAND * sizeof (Word16));
    memcpy (vec + N_BAND, mem, N_HID * sizeof (Word16));
    for (i = 0; i < N_HID; i++)
    {
        Word32 acc = 0;
        for (j = 0; j < N_BAND + N_HID; j++)
            acc += w_tab[i][j] * vec[j];
        acc >>= 9;
        mem[i] = (Word16) (acc * 256 / (256 + abs (acc)));    /* softsign */
        assert (abs (mem[i]) <= 256);
        score += i & 1 ? mem[i] : -mem[i];
    }
    return saturate (score);
}

int main (int argc, char *argv[])
{
    long frame, frames = 180L * (argc > 1 ? atoi (argv[1]) : 100), hits = 0;
    Word16 feat[N_BAND], mem[N_HID] = { 0 }, score;
    uint32_t seed = 21845, check = 0;
    int i, j;

    for (i = 0; i < L_FFT; i++)
    {
        cos_tab[i] = (Word16) lrint (32767 * cos (6.283185307 * i / L_FFT));
        for (j = 0; j < 9; j++) rev_tab[i] |= (i >> j & 1) << (8 - j);
    }
    for (i = 0; i < N_HID; i++)
        for (j = 0; j < N_BAND + N_HID; j++)
            w_tab[i][j] = (int8_t) ((int) ((seed = seed * 214013u + 2531011u) >> 25) - 64);
    for (i = 0; i < N_FRAMES * L_HOP + L_FFT; i++)
        speech[i] = (Word16) (12000 * sin (i * 0.2 + 300 * sin (i * 0.0005)) + ((seed = seed * 214013u + 2531011u) >> 20));

    for (frame = 0; frame < frames; frame++)
    {
        Features (&speech[frame % N_FRAMES * L_HOP], feat);
        score = Network (feat, mem);
        if (score > 1500) hits++;
        check = check * 65599u + (uint16_t) score;
    }
    printf ("frames %ld hits %ld check %08lx\n", frames, hits, (unsigned long) check);
    return 0;
}
