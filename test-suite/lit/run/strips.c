// A sequence of nests runs strip by strip, each nest as far behind the last as its subscripts ask.
//
// RUN: %cc %s -o %t.plain && %t.plain > %t.expected
// RUN: env KPN_OPTIONS=--force %kpn-cc -Rpass=kpn %s -o %t 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not='strip by strip' --implicit-check-not=warning:
// RUN: for n in 1 3 8; do env KPN_WORKERS=$n %t | cmp - %t.expected || exit; done
//
// A nest has a network of its own to fall back on, with the same line and fewer tasks.
// RUN: rm -f %t.stats && env KPN_WORKERS=2 KPN_STATS=%t.stats %t | cmp - %t.expected
// RUN: FileCheck %s --check-prefix=STATS < %t.stats

#include "../Inputs/work.h"

enum { H = 120, W = 64 };
unsigned in[H][W], middle[H][W], out[H][W];

// The guard fails if two of the frames are one.
// CHECK: [[@LINE+3]]:3: remark: {{.*}} strip by strip
// STATS: tasks={{[3-9] .*}} line=[[@LINE+2]]
NOINLINE void clamped(int h, int w, const unsigned *from, unsigned *via, unsigned *to) {
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++)
      via[y * w + x] = mix(from[y * w + x]);
  for (int y = 0; y < h; y++) {
    int up = y < 2 ? 0 : y - 2, down = y < h - 1 ? y + 1 : h - 1;
    for (int x = 0; x < w; x++)
      to[y * w + x] = mix(via[up * w + x]) + via[down * w + x];
  }
}

// CHECK: [[@LINE+3]]:3: remark: {{.*}} strip by strip
// STATS: tasks={{[3-9] .*}} line=[[@LINE+2]]
NOINLINE void halved_and_doubled(int h, int w) {
  for (int y = 0; y < h / 2; y++)
    for (int x = 0; x < w; x++)
      middle[y][x] = mix(in[2 * y][x]) + in[2 * y + 1][x];
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++)
      out[y][x] += mix(middle[y / 2][x]);
}

// CHECK: [[@LINE+3]]:3: remark: {{.*}} strip by strip{{.*}}(replicable,{{.*}}(serial,
// STATS: tasks={{[3-9] .*}} line=[[@LINE+2]]
NOINLINE unsigned summed(int h, int w) {
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++)
      middle[y][x] = mix(out[y][x]);
  unsigned hash = 1;
  for (int y = 1; y < h; y++)
    for (int x = 0; x < w; x++)
      hash = hash * 31 + middle[y - 1][x];
  return hash;
}

// No strips: output comes between the nests.
NOINLINE void interrupted(int h, int w) {
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++)
      middle[y][x] = mix(out[y][x]);
  printf("%u\n", middle[H / 2][0]);
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++)
      out[y][x] = mix(middle[y][x]);
}

int main(void) {
  static const int sizes[][2] = {{H, W}, {H - 1, 7}, {2, W}, {1, 1}, {0, W}, {-3, W}, {H, -2}};
  fill(in[0], H * W);
  for (int k = 0; k < 7; k++) {
    int h = sizes[k][0], w = sizes[k][1];
    for (int shared = 0; shared < unknown(2); shared++) {
      clamped(h, w, in[0], shared ? out[0] : middle[0], out[0]);
      show(out, sizeof out);
    }
    halved_and_doubled(h, w);
    show(out, sizeof out);
    printf("%u\n", summed(h, w));
    interrupted(h, w);
    show(out, sizeof out);
  }
}
