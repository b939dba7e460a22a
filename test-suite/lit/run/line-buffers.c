// A frame between two nests shrinks to a circular line buffer, but only if it is dead afterwards.
//
// RUN: %cc %s -o %t.plain && %t.plain > %t.expected
// RUN: env KPN_OPTIONS=--force %kpn-cc -Rpass=kpn %s -o %t 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=shrink --implicit-check-not=warning:
// RUN: for n in 1 3 8; do env KPN_WORKERS=$n %t | cmp - %t.expected || exit; done
//
// A nest has a network of its own to fall back on, with the same line and fewer tasks.
// RUN: rm -f %t.stats && env KPN_WORKERS=2 KPN_STATS=%t.stats %t | cmp - %t.expected
// RUN: FileCheck %s --check-prefix=STATS < %t.stats

#include "../Inputs/work.h"

// A frame is several times its ring.
enum { H = 200, W = 700 };
unsigned in[H * W], out[H * W];

// Leaves the border of `to` as it was. A macro, so that each nest has a line of its own.
#define BLUR(from, to)                                                                             \
  for (int y = 1; y < h - 1; y++)                                                                  \
    for (int x = 0; x < w; x++)                                                                    \
  to[y * w + x] = mix(from[(y - 1) * w + x]) + from[(y + 1) * w + x]

// The border is read and never written, so it has to be copied into the ring.
// CHECK: [[@LINE+6]]:3: remark: {{.*}} strip by strip{{.*}} shrinks to a circular line buffer
// STATS: tasks={{[3-9] .*}} line=[[@LINE+5]]
NOINLINE void dead(int h, int w) {
  unsigned *frame = malloc(sizeof in);
  assert(frame);
  memset(frame, 5, sizeof in);
  BLUR(in, frame);
  BLUR(frame, out);
  free(frame);
}

// CHECK: [[@LINE+4]]:3: remark: {{.*}} strip by strip
// STATS: tasks={{[3-9] .*}} line=[[@LINE+3]]
NOINLINE unsigned read_afterwards(int h, int w) {
  unsigned *frame = calloc(1, sizeof in);
  BLUR(in, frame);
  BLUR(frame, out);
  unsigned pixel = frame[unknown(W + 1)];
  free(frame);
  return pixel;
}

// The border of one call was the inside of the call before.
// CHECK: [[@LINE+4]]:3: remark: {{.*}} strip by strip
// STATS: tasks={{[3-9] .*}} line=[[@LINE+3]]
NOINLINE void used_again(int h, int w) {
  static unsigned frame[H * W];
  BLUR(in, frame);
  BLUR(frame, out);
}

// The frame is a new object each time, with the bytes of the old one.
// CHECK: [[@LINE+7]]:5: remark: {{.*}} strip by strip
// STATS: tasks={{[3-9] .*}} line=[[@LINE+6]]
NOINLINE void reallocated(int h, int w) {
  unsigned *frame = calloc(1, sizeof in);
  for (; h > unknown(H / 4); h /= 2) {
    frame = realloc(frame, sizeof in + h);
    __asm__ volatile(""); // keeps this loop from getting a network of its own
    BLUR(in, frame);
    BLUR(frame, out);
  }
  free(frame);
}

int main(void) {
  static const int sizes[][2] = {{H, W}, {H / 2, W - 3}, {3, W}, {2, W}, {H, 1}, {H, 0}, {-1, W}};
  fill(in, H * W);
  for (int k = 0; k < 7; k++) {
    int h = sizes[k][0], w = sizes[k][1];
    dead(h, w);
    show(out, sizeof out);
    printf("%u\n", read_afterwards(h, w));
    used_again(h, w);
    show(out, sizeof out);
    reallocated(h, w);
    show(out, sizeof out);
  }
}
