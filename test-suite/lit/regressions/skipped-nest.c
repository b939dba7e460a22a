// The unused bound of a nest that is switched off does not set the number of strips.
//
// RUN: %kpn-cc -g -Rpass=kpn %s -o %t 2>&1 | FileCheck %s
// CHECK: 4 tasks, strip by strip
// RUN: rm -f %t.stats && touch %t.stats && env KPN_WORKERS=2 KPN_STATS=%t.stats timeout 60 %t
// RUN: not grep tasks=4 %t.stats

#include "../Inputs/work.h"

enum { H = 2000, W = 2000 };
unsigned in[H * W], out[H * W];

NOINLINE void chain(int h, int w, int masked, int mask_rows) {
  unsigned *between = calloc(H * W, sizeof *between);
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++)
      between[y * w + x] = mix(in[y * w + x]);
  if (masked)
    for (int y = 0; y < mask_rows; y++)
      for (int x = 0; x < w; x++)
        between[y * w + x] = mix(between[y * w + x]);
  for (int y = 1; y < h; y++)
    for (int x = 0; x < w; x++)
      out[y * w + x] = mix(between[y * w + x]) + between[(y - 1) * w + x];
  free(between);
}

int main(void) {
  chain(unknown(H), unknown(W), unknown(0), unknown(INT32_MAX));
  show(out, sizeof out);
}
