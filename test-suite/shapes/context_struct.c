/* A codec whose stages share one heap context: bounds are members, arrays have run-time subscripts,
 * and one member points into another. -fopenmp builds it as parallelised manually. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { N = 256 };
struct encoder {
  int channels, bands;
  const short *input[2];
  int head[2], ring[2][N], basis[N][N];
  int spectrum[2][N];
  int *current, level[2], code[2][N];
};

static void analyse(struct encoder *e) {
  for (int c = 0; c < e->channels; c++) {
    for (int i = 0; i < 64; i++) {
      e->ring[c][e->head[c] + i] = *e->input[c];
      e->input[c] += e->channels;
    }
    e->head[c] = (e->head[c] + 64) & (N - 1);
    for (int b = 0; b < e->bands; b++) {
      int s = 0;
      for (int i = 0; i < N; i++) s += e->ring[c][(e->head[c] + i) & (N - 1)] * e->basis[b][i];
      e->spectrum[c][b] = s;
    }
  }
}

static int cost(struct encoder *e, int *code, int step) {
  int bits = 0;
  for (int b = 0; b < e->bands; b++) bits += abs(code[b] = e->current[b] / step);
  return bits;
}

static void quantise(struct encoder *e) {
  for (int c = 0; c < e->channels; c++) {
    e->current = e->spectrum[c];
    for (int round = 0; round < 64; round++)
      e->level[c] += cost(e, e->code[c], e->level[c] + 1) > 4000 ? 3 : -(e->level[c] > 0);
  }
}

int *encode(struct encoder *e, const short *pcm) {
  for (int c = 0; c < e->channels; c++) e->input[c] = pcm + c;
  analyse(e);
  quantise(e);
  return e->code[0];
}

int main(int argc, char **argv) {
  (void)argv;
  enum { FRAMES = 6000 };
  static short pcm[FRAMES * 128];
  struct encoder *e = calloc(1, sizeof *e);
  if (!e) return 2;
  e->channels = argc < 2 ? 2 : 1;
  e->bands = argc < 3 ? N : N / 2;
  uint32_t r = 1;
  for (int i = 0; i < FRAMES * 128; i++) pcm[i] = (int)((r = r * 1664525u + 1013904223u) >> 22) - 512;
  for (int b = 0; b < N; b++)
    for (int i = 0; i < N; i++) e->basis[b][i] = b * (2 * i + 1) % 31 - 15;
  uint64_t sum = 1;
#ifdef _OPENMP
  struct encoder *ahead = malloc(sizeof *ahead);
  if (!ahead) return 2;
  *ahead = *e;
  for (int f = 0; f <= FRAMES; f++) {
    memcpy(e->spectrum, ahead->spectrum, sizeof e->spectrum);
#pragma omp parallel sections
    {
      if (f < FRAMES) ahead->input[0] = pcm + f * 128, ahead->input[1] = pcm + f * 128 + 1, analyse(ahead);
#pragma omp section
      if (f > 0) quantise(e);
    }
    for (int b = 0; f > 0 && b < N; b++) sum = sum * 1099511628211u + (uint32_t)e->code[0][b];
  }
  free(ahead);
#else
  for (int f = 0; f < FRAMES; f++) {
    int *code = encode(e, pcm + f * 128);
    for (int b = 0; b < N; b++) sum = sum * 1099511628211u + (uint32_t)code[b];
  }
#endif
  printf("%016llx\n", (unsigned long long)sum);
  free(e);
}
