// Windows and capacities from Bijlsma's thesis.
// LLVM 22 turns the test of `i1` into a flag that the loop carries, which has no formula.
// REQUIRES: llvm-19
// RUN: %dataflow %s 2>&1 | FileCheck %s
#include <stdio.h>
#include <stdlib.h>

int x[10], y[4], table[4];

static int F3(int i0, int i1) { return i0 == 2 && i1 == 0 ? 2 : 2 * i0 + i1; }

// Two writers and two readers. Figure 6.3 has t2's lead-in, and Figure 6.4 has t3's lead-out.
void figure_4_10(void) {
  // CHECK: [[@LINE+1]]:3: remark: exact dataflow: 4 processes, 4 channels
  for (;;) {
    for (int i0 = 0; i0 < 5; i0++) {
      x[2 * i0] = rand() + rand();
      x[2 * i0 + 1] = rand();
    }
    for (int i0 = 0; i0 < 5; i0++)
      for (int i1 = 0; i1 < 2; i1++) {
        printf("%i ", x[2 * i0 - i1 + 1]);
        printf("%i ", x[F3(i0, i1)]);
      }
  }
  // CHECK:      channel P0 -> P3 through x: in order, re-reads, skips
  // CHECK:      buffer x: sliding windows
  // CHECK-NEXT: P0 writes: lead-in 4, lead-out 0, window of 5 elements
  // CHECK-NEXT: P1 writes: lead-in 5, lead-out -1, window of 5 elements
  // CHECK-NEXT: P2 reads: lead-in 1, lead-out 1, window of 3 elements
  // CHECK-NEXT: P3 reads: lead-in 0, lead-out 2, window of 3 elements
}

// The thesis does not look into F here, so the reader's window is the whole array.
void figure_3_4(void) {
  // CHECK: [[@LINE+1]]:3: remark: approximate dataflow: 2 processes, 1 channel
  for (int i = 0; i < 4; i++) {
    y[i] = rand();
    printf("%i ", y[table[i]]);
  }
  // CHECK: buffer y: sliding windows, capacity 4 elements
}

static int F(int i) { return i == 2 ? 1 : i; }

// With F in sight, the windows of its chapter 6 need one location less.
void figure_3_4_with_f(void) {
  // CHECK: [[@LINE+1]]:3: remark: exact dataflow: 2 processes, 1 channel
  for (int i = 0; i < 4; i++) {
    y[i] = rand();
    printf("%i ", y[F(i)]);
  }
  // CHECK:      reads from: i <= 1, i' = i or i = 2, i' = 1 or i = 3, i' = 3
  // CHECK:      buffer y: sliding windows, capacity 3 elements
  // CHECK-NEXT: P0 writes: lead-in 0, lead-out 0, window of 1 element
  // CHECK-NEXT: P1 reads: lead-in 0, lead-out 1, window of 2 elements
}

void figure_3_6(void) {
  int i = 0;
  // CHECK: [[@LINE+1]]:3: remark: approximate dataflow: 3 processes, 1 channel
  do {
    y[i] = rand();
    printf("%i ", y[table[i]]);
    i++;
  } while (getchar() != '\n');
  // CHECK: buffer y: sliding windows, capacity 4 elements
}
