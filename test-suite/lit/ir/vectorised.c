// Tasks vectorise where the original does, in tiles and on line buffers too.
//
// RUN: %cc -S -emit-llvm %s -o - | FileCheck %s --check-prefix=PLAIN
// RUN: env KPN_OPTIONS=--force %kpn-cc -Rpass=kpn -S -emit-llvm %s -o %t.ll 2>&1 | FileCheck %s
// RUN: llvm-extract --rfunc='.*task.*' -S %t.ll -o - | FileCheck %s --check-prefix=TASKS

#include <stdlib.h>

// Each loop has a factor of its own, by which to know its code.
// PLAIN-DAG: fmul <4 x float> {{.*}}float 3.0
// TASKS-DAG: fmul <4 x float> {{.*}}float 3.0
// CHECK: [[@LINE+2]]:3: remark: parallelised this loop
void rows(int h, int w, const float *in, float *out) {
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++)
      out[y * w + x] = 3 * in[y * w + x];
}

// The tiles cut the loop that is vectorised.
// PLAIN-DAG: fmul <4 x float> {{.*}}float 5.0
// TASKS-DAG: fmul <4 x float> {{.*}}float 5.0
// CHECK: [[@LINE+2]]:3: remark: {{.*}} as a wavefront
void wavefront(int h, int w, float a[][4096]) {
  for (int y = 1; y < h; y++)
    for (int x = 1; x < w; x++)
      a[y][x] = 5 * (a[y - 1][x - 1] + a[y - 1][x + 1]);
}

// PLAIN-DAG: fmul <4 x float> {{.*}}float 7.0
// PLAIN-DAG: fmul <4 x float> {{.*}}float 9.0
// TASKS-DAG: fmul <4 x float> {{.*}}float 7.0
// TASKS-DAG: fmul <4 x float> {{.*}}float 9.0
// CHECK: [[@LINE+3]]:3: remark: {{.*}} strip by strip{{.*}} line buffer
void strips(int h, int w, const float *in, float *out) {
  float *frame = malloc(sizeof(float) * h * w);
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++)
      frame[y * w + x] = 7 * in[y * w + x];
  for (int y = 1; y < h - 1; y++)
    for (int x = 0; x < w; x++)
      out[y * w + x] = 9 * (frame[(y - 1) * w + x] + frame[(y + 1) * w + x]);
  free(frame);
}
