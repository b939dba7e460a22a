// Encodes a synthetic voice several times. Each pass changes the next one's input.
#include "vocoder.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { FRAMES = 1500 };

static int16_t wave[4096];

int main(int argc, char **argv) {
  int16_t *pcm = malloc(FRAMES * FRAME * sizeof *pcm);
  struct vocoder *v = vocoder_new();
  if (!pcm || !v)
    return 2;
  for (int k = 0; k < 4096; k++) // table
    wave[k] = 6000 * sin(k * M_PI / 2048) + 2500 * sin(k * M_PI * 5 / 2048);
  uint32_t phase = 0, noise = 1, sum = 0;
  for (int i = 0; i < FRAMES * FRAME; i++) {
    phase += 30000000 + (i >> 10 & 31) * 1500000;
    noise = noise * 1664525 + 1013904223;
    pcm[i] = wave[phase >> 20] + (noise >> 23) - 256;
  }
  for (int pass = argc > 1 ? atoi(argv[1]) : 2; pass > 0; pass--) {
    for (int frame = 0; frame < FRAMES; frame++) { // frames
      uint8_t bytes[CODE_BYTES];
      vocoder_encode(v, pcm + frame * FRAME, bytes);
      for (int k = 0; k < CODE_BYTES; k++)
        sum = sum * 31 + bytes[k];
    }
    pcm[sum % (FRAMES * FRAME)] ^= 128;
  }
  printf("%08x after %ld frames\n", sum, v->frames);
}
