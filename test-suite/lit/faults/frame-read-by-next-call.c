// `small` is read only by the next call of level, in the same nests, so it is not dead.
//
// RUN: %same %s

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline)) static void level(const float *in, float *out, int w, int h) {
  if (h < 256)
    return;
  int w2 = w / 2, h2 = h / 2;
  float *small = malloc(sizeof(float) * w2 * h2);
  for (int y = 0; y < h2; y++) // RUNS
    for (int x = 0; x < w2; x++)
      small[y * w2 + x] = .25f * (in[2 * y * w + 2 * x] + in[2 * y * w + 2 * x + 1] +
                                  in[(2 * y + 1) * w + 2 * x] + in[(2 * y + 1) * w + 2 * x + 1]);
  for (int y = 0; y < h2; y++)
    for (int x = 0; x < w2; x++)
      out[y * w2 + x] = sqrtf(fabsf(in[2 * y * w + 2 * x] - small[y * w2 + x]));
  level(small, out + w2 * h2, w2, h2);
  free(small);
}

int main(int argc, char **argv) {
  int n = 4095 + argc;
  float *image = malloc(4ul * n * n), *detail = calloc(4, n * n);
  for (int i = 0; i < n * n; i++)
    image[i] = i % 251;
  level(image, detail, n, n);
  double sum = 0;
  for (int i = 0; i < n * n; i++)
    sum += detail[i];
  printf("%f\n", sum);
  free(image), free(detail);
}
