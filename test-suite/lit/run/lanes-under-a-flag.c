// Lanes for the loop under the flag would need `0 <= alpha < channels`. That is false while the flag
// is off, and must not keep the network from running.
//
// RUN: %same %s

#include "../Inputs/work.h"

enum { ROWS = 200, WIDTH = 64, CHANNELS = 3 };
float out[ROWS];

static NOINLINE void premultiply(int rows, int width, int channels, int alpha, int flags) {
  for (int y = 0; y < rows; y++) { // RUNS
    float line[WIDTH * CHANNELS];
    for (int k = 0; k < WIDTH * CHANNELS; k++)
      line[k] = mix(y + k) % 100;
    if (flags & 1)
      for (int x = 0; x < width; x++) {
        float weight = line[x * channels + alpha] += 1;
        for (int c = 0; c < channels; c++)
          if (c != alpha)
            line[x * channels + c] *= weight;
      }
    out[y] = line[mix(y) % (WIDTH * CHANNELS)];
  }
}

int main(void) {
  premultiply(unknown(ROWS), unknown(WIDTH), unknown(CHANNELS), unknown(-1), unknown(0));
  show(out, sizeof out);
}
