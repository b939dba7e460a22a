// Figure 5.8 of Bijlsma's thesis: a cycle on which sliding windows deadlock.
// RUN: %dataflow %s 2>&1 | FileCheck %s
// RUN: %same %s --flags=-fno-unroll-loops
#include "../Inputs/work.h"

enum { FRAMES = 4000 };
unsigned sx[6], sy[6], input[FRAMES], output[FRAMES];
int order[6];

static int F0(int j) { return j < 2 ? j + 1 : j == 2 ? 0 : j; }

static NOINLINE void indices_from_data(void) {
  // CHECK: [[@LINE+1]]:3: remark: approximate dataflow
  for (int frame = 0; frame < FRAMES; frame++) { // RUNS
    unsigned sample = slow(input[frame]);
    for (int j = 0; j <= 5; j++) {
      sx[j] = j < 2 ? sample + j : mix(sy[j - 1]);
      sy[order[j]] = mix(sx[j]);
    }
    output[frame] = slow(sy[5]);
  }
  // CHECK-DAG: buffer sx: overlapping windows, capacity 6 elements
  // CHECK-DAG: buffer sy: overlapping windows if each element is written once, capacity 6 elements
  // CHECK:     cycle P0, P1 through {{sx, sy|sy, sx}}: sliding windows may deadlock
}

static NOINLINE void indices_in_sight(void) {
  // CHECK: [[@LINE+1]]:3: remark: exact dataflow
  for (int frame = 0; frame < FRAMES; frame++) { // RUNS
    unsigned sample = slow(output[frame]);
    for (int j = 0; j <= 5; j++) {
      sx[j] = j < 2 ? sample + j : mix(sy[j - 1]);
      sy[F0(j)] = mix(sx[j]);
    }
    input[frame] = slow(sy[5]);
  }
  // CHECK: buffer sy: overlapping windows, capacity 6 elements
  // CHECK-NEXT: P1 writes: lead-in 1, lead-out 2, window of 4 elements
  // CHECK: cycle P0, P1 through {{sx, sy|sy, sx}}: sliding windows would deadlock
}

static UNTOUCHED void choose_order(void) {
  for (int j = 0; j <= 5; j++)
    order[j] = F0(j);
}

int main(void) {
  fill(input, FRAMES);
  choose_order();
  indices_from_data();
  show(output, sizeof output);
  indices_in_sight();
  show(input, sizeof input);
}
