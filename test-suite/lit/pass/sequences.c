// A stretch of nests is lifted as a loop of one iteration, wherever its nests are written.
// RUN: env KPN_OPTIONS='--force --dataflow --dump' %kpn-cc -g -c %s -o %t.o 2>%t.dump
// RUN: FileCheck %s --check-prefix=STATIC <%t.dump
// RUN: FileCheck %s --check-prefix=HEAP <%t.dump
// RUN: FileCheck %s --check-prefix=CALLS <%t.dump
// RUN: FileCheck %s --check-prefix=LIVE <%t.dump
// RUN: grep -c 'counter up to (0) in loop0' %t.dump | FileCheck %s --check-prefix=FOUR
// FOUR: {{^}}4{{$}}
//
// The blocks that set sequences off leave no trace.
// RUN: %cc -g -c %s -o %t.plain.o
// RUN: env KPN_OPTIONS='--force --inject-panic' %kpn-cc -g -c %s -o %t.undone.o 2>/dev/null
// RUN: cmp %t.plain.o %t.undone.o
#include <stdio.h>
#include <stdlib.h>

#define N 512
static float middle[N][N];
float first[N][N], second[N][N], third[N][N], fourth[N][N];

void in_place(void) {
  // STATIC: == loop in in_place, line [[@LINE+5]]
  // STATIC-NEXT: -- region
  // STATIC-NEXT: s0[0..=0]: counter up to (0) in loop0
  // STATIC: base1: middle, Outside{{$}}
  // STATIC: exit0: Counted
  for (int y = 0; y < N; y++)
    for (int x = 1; x < N - 1; x++)
      middle[y][x] = first[y][x - 1] + first[y][x + 1];
  for (int y = 1; y < N - 1; y++)
    for (int x = 1; x < N - 1; x++)
      second[y][x] = middle[y - 1][x] * middle[y + 1][x];
}

static inline __attribute__((always_inline)) void blur(int w, int h, const float *in, float *out) {
  for (int y = 1; y < h - 1; y++)
    for (int x = 1; x < w - 1; x++)
      out[y * w + x] = in[(y - 1) * w + x] + in[y * w + x - 1] + in[(y + 1) * w + x + 1];
}

void on_the_heap(int w, int h, const float *in, float *out) {
  float *between = calloc((size_t)w * h, sizeof *between);
  // HEAP: == loop in on_the_heap, line [[@LINE+4]]
  // HEAP-NEXT: -- region
  // HEAP: counter up to (0) in loop0
  // HEAP: : between, {{[A-Za-z]+$}}
  blur(w, h, in, between);
  blur(w, h, between, out);
  free(between);
}

static __attribute__((noinline)) void apart(int w, int h, const float *in, float *out) {
  blur(w, h, in, out);
}

void in_a_stream(int w, int h) {
  float frame[64 * 64], between[64 * 64] = {0}, out[64 * 64] = {0};
  while (fread(frame, sizeof frame, 1, stdin) == 1 && getenv("GO")) {
    // CALLS: == loop in in_a_stream, line [[@LINE+2]]
    // CALLS: : between, Outside{{$}}
    apart(w, h, frame, between);
    apart(w, h, between, out);
    fwrite(out, sizeof out, 1, stdout);
  }
}

float looked_at_later(int w, int h, const float *in, float *out) {
  float *between = calloc((size_t)w * h, sizeof *between), sum = 0;
  // LIVE: == loop in looked_at_later, line [[@LINE+2]]
  // LIVE: : between, Outside, read elsewhere
  blur(w, h, in, between);
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++)
      sum += out[y * w + x] = between[y * w + x] * 2;
  puts("done");
  return sum + between[w];
}

void unrelated(void) {
  static float own[N][N];
  for (int y = 0; y < N; y++)
    for (int x = 0; x < N; x++)
      own[y][x] += x * y;
  for (int y = 0; y < N; y++)
    for (int x = 0; x < N; x++)
      third[y][x] = fourth[x][y];
}

void parted_by_output(void) {
  blur(N, N, first[0], second[0]);
  puts("half way");
  blur(N, N, second[0], third[0]);
}
