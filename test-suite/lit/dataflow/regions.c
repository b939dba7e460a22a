// What a static-control region may hold, and how it is put into the source's terms.
// RUN: %dataflow %s 2>&1 | FileCheck %s
#include <math.h>
#include <stdio.h>

void downwards(int n, double L[n][n], double *x, const double *b) {
  // CHECK: [[@LINE+1]]:3: remark: exact dataflow: 3 processes, 5 channels; if b, x and L do not overlap
  for (int i = n - 1; i >= 0; i--) {
    x[i] = b[i];
    for (int j = i + 1; j < n; j++)
      x[i] -= L[i][j] * x[j];
    x[i] /= L[i][i];
  }
  // CHECK:      process P1 {{.*}}: i = 0..n - 2, j = i + 1..n - 1; (n*n - n)/2 firings
  // CHECK:      channel P0 -> P1 through x
  // CHECK:      consumer port: i = 0..n - 2, j = i + 1{{$}}
  // CHECK-NEXT: channel P0 -> P2 through x
  // CHECK:      consumer port: i = n - 1{{$}}
  // CHECK:      channel P2 -> P1 through x: out of order, re-reads
  // CHECK-NEXT: reads from: i' = j
  // CHECK:      buffer x: updated in place
}

void time_steps(int steps, int n, double A[][1000]) {
  // CHECK: [[@LINE+1]]:3: remark: exact dataflow: 1 process, 1 channel; if n <= 1000
  for (int t = 0; t < steps; t++)
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++)
        A[i][j] = (A[i][j - 1] + A[i][j + 1] + A[i + 1][j]) / 3;
  // CHECK:      reads from: j >= 2, t' = t, i' = i, j' = j - 1
  // CHECK-NEXT: or t >= 1, i <= n - 3, t' = t - 1, i' = i + 1, j' = j
  // CHECK-NEXT: or t >= 1, j <= n - 3, t' = t - 1, i' = i, j' = j + 1
}

static void blur(int w, int h, const float *in, float *out) {
  for (int y = 1; y < h - 1; y++)
    for (int x = 1; x < w - 1; x++)
      out[y * w + x] = in[(y - 1) * w + x] + in[y * w + x - 1] + in[(y + 1) * w + x + 1];
}

void linearised(int w, int h, float *source, float *middle, float *result) {
  // CHECK: [[@LINE+1]]:3: remark: exact dataflow: 2 processes, 1 channel
  blur(w, h, source, middle);
  blur(w, h, middle, result);
  // CHECK: process P1 (blur, line {{[0-9]+}}): y = 1..h - 2, x = 1..w - 2; (h - 2) x (w - 2) firings
  // CHECK: buffer middle: sliding windows, capacity 4 rows
}

float a[1000], b[1000], c[1000];

// C rounds -5 / 2 to -2.
void signed_division(void) {
  // CHECK: [[@LINE+1]]:3: remark: exact dataflow: 2 processes, 1 channel
  for (int i = 0; i < 100; i++)
    a[i] = sqrtf(i);
  for (int i = -5; i < 20; i++)
    if (i < 0 || i > 17)
      b[i + 5] = a[i / 2 + 2] + 1;
  // CHECK: process P1 {{.*}}: i = -5..-1 or i = 18..19; 7 firings
  // CHECK: producer port: i = 0..2 or i = 11{{$}}
}

// `a` has to keep what the route through `b` has passed.
void two_routes(void) {
  // CHECK: [[@LINE+1]]:3: remark: exact dataflow: 3 processes, 3 channels
  for (int i = 0; i < 1000; i++)
    a[i] = sqrtf(i);
  for (int i = 0; i < 990; i++)
    b[i] = a[i + 10] * 2;
  for (int i = 0; i < 990; i++)
    c[i] = a[i] + b[i];
  // CHECK: buffer a: sliding windows, capacity 12 elements
  // CHECK: buffer b: sliding windows, capacity 2 elements
}

// The reader is two steps behind, which is enough.
void slack_cycle(void) {
  // CHECK: [[@LINE+1]]:3: remark: exact dataflow: 2 processes, 2 channels
  for (int i = 2; i < 1000; i++) {
    a[i] = sqrtf(b[i - 2]);
    b[i] = a[i] * c[i];
  }
  // CHECK: cycle P0, P1 through {{.*}}: sliding windows do not deadlock
}

void stream(void) {
  unsigned char in[64][64], out[64][64];
  // CHECK: [[@LINE+1]]:3: remark: exact dataflow: 3 processes, 2 channels
  while (fread(in, sizeof in, 1, stdin) == 1) {
    for (int y = 0; y < 64; y++)
      for (int x = 0; x < 64; x++)
        out[y][x] = in[y > 0 ? y - 1 : 0][x] + in[y < 63 ? y + 1 : 63][x];
    fwrite(out, sizeof out, 1, stdout);
  }
  // CHECK: process P1 {{.*}}; 64 x 64 firings in each iteration
  // CHECK: P1 reads: lead-in 1, lead-out 1, window of 3 rows
}

static __attribute__((noinline)) void rotate(double *p, double *q) {
  double old = *p;
  *p = old + *q;
  *q = old - *q;
}

double r[50][50], v[50][50];

void calls(int n) {
  // CHECK: [[@LINE+1]]:3: remark: exact dataflow: 1 process, 2 channels
  for (int k = 0; k < n; k++)
    for (int j = 0; j < 50; j++)
      for (int i = j + 1; i < 50; i++)
        rotate(&r[j][i], &v[k][i]);
  // CHECK:      process P0 (rotate, line [[@LINE-1]]): k = 0..n - 1, j = 0..48, i = j + 1..49; 1225*n firings
  // CHECK-NEXT: through r
  // CHECK-NEXT: reads from: k' = k - 1, j' = j, i' = i
  // CHECK:      through v
  // CHECK-NEXT: reads from: k' = k, j' = j - 1, i' = i
}

void too_large(int n, int *to, int *from) {
  // CHECK: [[@LINE+1]]:3: remark: no dataflow: this has too many accesses to memory
  for (int i = 0; i < n; i++) {
#pragma unroll
    for (int k = 0; k < 201; k++)
      to[k * i] = from[k * i] + 1;
  }
}
