// Iteration sizes, halos and insets from Black-Schaffer's thesis, Figures 4.7 and 5.1. They are the
// same whether or not LLVM unrolls the kernels.
// RUN: %dataflow %s 2>&1 | FileCheck %s
// RUN: %dataflow -funroll-loops -DUNROLLED %s 2>&1 | FileCheck %s
#ifdef UNROLLED
#define KEEP _Pragma("nounroll")
#else
#define KEEP
#endif

#define FRAME(width, height) KEEP for (int y = 0; y < height; y++) KEEP for (int x = 0; x < width; x++)

float small[5][14], filtered[3][12], k3[3][3], k5[5][5];
float in[40][40], by3[38][38], by5[36][36], difference[36][36];

static inline __attribute__((always_inline)) float
convolve(int size, int width, float kernel[size][size], float (*frame)[width], int y, int x) {
  float sum = 0;
  for (int v = 0; v < size; v++)
    for (int u = 0; u < size; u++)
      sum += kernel[v][u] * frame[y + v][x + u];
  return sum;
}

void figure_4_7(const unsigned char *restrict camera) {
  FRAME(14, 5) small[y][x] = camera[14 * y + x];
  FRAME(12, 3) filtered[y][x] = convolve(3, 14, k3, small, y, x);
}
// CHECK:      remark: exact dataflow: 2 processes, 1 channel
// CHECK-NEXT: process P0 {{.*}}; 5 x 14 firings
// CHECK-NEXT: process P1 {{.*}}; 3 x 12 firings
// CHECK-NEXT: channel P0 -> P1 through small: out of order, re-reads
// CHECK:      buffer small: sliding windows, capacity 4 rows
// CHECK-NEXT: P0 writes: lead-in 0, lead-out 0, window of 1 row
// CHECK-NEXT: P1 reads: lead-in 2, lead-out 0, window of 3 rows; kernel 3 x 3, step 1 x 1, halo 2 x 2

void figure_5_1(const unsigned char *restrict camera) {
  FRAME(40, 40) in[y][x] = camera[40 * y + x];
  FRAME(38, 38) by3[y][x] = convolve(3, 40, k3, in, y, x);
  FRAME(36, 36) by5[y][x] = convolve(5, 40, k5, in, y, x);
  FRAME(36, 36) difference[y][x] = by3[y + 1][x + 1] - by5[y][x];
}
// CHECK:      remark: exact dataflow: 4 processes, 4 channels
// CHECK-NEXT: process P0 {{.*}}; 40 x 40 firings
// CHECK-NEXT: process P1 {{.*}}; 38 x 38 firings
// CHECK-NEXT: process P2 {{.*}}; 36 x 36 firings
// CHECK-NEXT: process P3 {{.*}}; 36 x 36 firings
// CHECK:      channel P1 -> P3 through by3: in order, skips
// CHECK:      channel P2 -> P3 through by5: in order{{$}}
// CHECK:      buffer in: sliding windows, capacity 6 rows
// CHECK:      P2 reads: {{.*}} window of 5 rows; kernel 5 x 5, step 1 x 1, halo 4 x 4
// CHECK:      buffer by3: sliding windows, capacity 3 rows
// CHECK:      P3 reads: {{.*}}, inset 1 x 1
