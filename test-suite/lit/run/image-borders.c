// However a kernel treats its border, and whether or not its size is a constant, a chain runs in
// strips and its frame shrinks. The frames lie next to each other, so a loose bound fails the guard.
//
// RUN: %cc %s -o %t.plain && %t.plain > %t.expected
// RUN: %kpn-cc -Rpass=kpn -fno-caret-diagnostics %s -o %t 2>&1 | grep 'strip by strip' | FileCheck %s
// RUN: env KPN_OPTIONS=--force %kpn-cc -gline-tables-only %s -o %t
// RUN: for n in 1 3 8; do env KPN_WORKERS=$n %t | cmp - %t.expected || exit; done
// RUN: rm -f %t.stats && env KPN_WORKERS=2 KPN_STATS=%t.stats %t | cmp - %t.expected
// RUN: FileCheck %s --check-prefix=STATS < %t.stats

#include "../Inputs/work.h"

enum { H = 200, W = 700 };
static unsigned frames[2][H * W];

#define EACH_PIXEL                                                                                 \
  for (int y = 0; y < h; y++)                                                                      \
    for (int x = 0; x < w; x++)
#define AT(dy, dx) from[(y + (dy)) * w + x + (dx)]
#define CROSS(r, at) mix(mix(at(-r, 0) + at(r, 0)) + 3 * at(0, -r) + at(0, r))
#define CLAMP(i, n) ((i) < 0 ? 0 : (i) >= (n) ? (n) - 1 : (i))
#define CLAMPED(dy, dx) from[CLAMP(y + (dy), h) * w + CLAMP(x + (dx), w)]
#define KERNEL(name)                                                                               \
  static inline __attribute__((always_inline)) void name(const unsigned *from, unsigned *to,      \
                                                         int h, int w, int r)

KERNEL(copying) {
  EACH_PIXEL {
    if (y < r || y >= h - r || x < r || x >= w - r) {
      to[y * w + x] = AT(0, 0);
      continue;
    }
    to[y * w + x] = CROSS(r, AT);
  }
}

KERNEL(zeroing) {
  EACH_PIXEL to[y * w + x] = y >= r && y < h - r && x >= r && x < w - r ? CROSS(r, AT) : 0;
}

KERNEL(clamping) { EACH_PIXEL to[y * w + x] = CROSS(r, CLAMPED); }

KERNEL(skipping) {
  for (int y = r; y < h - r; y++)
    for (int x = r; x < w - r; x++)
      to[y * w + x] = CROSS(r, AT);
}

#define CHAIN(name, kernel, height, width)                                                         \
  NOINLINE void name(const unsigned *in, unsigned *out, int h, int w) {                            \
    unsigned *frame = calloc(H * W, sizeof *frame);                                                \
    kernel(in, frame, height, width, 1);                                                           \
    kernel(frame, out, height, width, 2);                                                          \
    free(frame);                                                                                   \
  }

// CHECK-COUNT-7: shrinks to a circular line buffer
// STATS: tasks={{[3-9] .*}} line=[[@LINE+1]]
CHAIN(copying_fixed, copying, H, W)
// STATS: tasks={{[3-9] .*}} line=[[@LINE+1]]
CHAIN(zeroing_fixed, zeroing, H, W)
// STATS: tasks={{[3-9] .*}} line=[[@LINE+1]]
CHAIN(clamping_fixed, clamping, H, W)
// STATS: tasks={{[3-9] .*}} line=[[@LINE+1]]
CHAIN(copying_any, copying, h, w)
// STATS: tasks={{[3-9] .*}} line=[[@LINE+1]]
CHAIN(zeroing_any, zeroing, h, w)
// STATS: tasks={{[3-9] .*}} line=[[@LINE+1]]
CHAIN(clamping_any, clamping, h, w)
// STATS: tasks={{[3-9] .*}} line=[[@LINE+1]]
CHAIN(skipping_any, skipping, h, w)

UNTOUCHED int main(void) {
  static const int sizes[][2] = {{H, W}, {H / 2, W - 3}, {3, W}, {1, W}, {H, 4}, {H, 1}, {0, W}};
  void (*chains[])(const unsigned *, unsigned *, int, int) = {
      copying_fixed, zeroing_fixed, clamping_fixed, copying_any,
      zeroing_any,   clamping_any,  skipping_any};
  fill(frames[0], H * W);
  for (int chain = 0; chain < 7; chain++)
    for (int k = 0; k < (chain < 3 ? 1 : 7); k++) {
      chains[chain](frames[0], frames[1], unknown(sizes[k][0]), unknown(sizes[k][1]));
      show(frames[1], sizeof frames[1]);
    }
}
