/* The first program of docs/start.md: a filtered sawtooth, as unsigned 8-bit samples. */
#include <math.h>
#include <stdio.h>

int main(void) {
  float level = 0;
  for (int n = 0; n < 1000000; n++) {
    float x = 0;
    for (int k = 1; k <= 64; k++)
      x += sinf(n % 480 * k * 0.01309f) / k;
    level += 0.1f * (x - level);
    putchar(128 + 64 * level);
  }
}
