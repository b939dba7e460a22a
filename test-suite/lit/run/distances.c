// A recurrence runs as many iterations at once as its distance, under both mappings.
//
// RUN: %same %s --tsan
// RUN: env KPN_OPTIONS=--cores=4 %kpn-cc -Rpass=kpn -c %s -o %t.o 2>&1 | FileCheck %s
// RUN: env KPN_OPTIONS=--cores=2 %kpn-cc %s -o %t && %t > %t.mapped
// RUN: %cc %s -o %t.plain && %t.plain | diff - %t.mapped

#include "../Inputs/work.h"

enum { N = 3000 };

static unsigned a[N + 100], state[8], taps[6];

static inline unsigned heavy(unsigned x) {
  for (int k = 0; k < 2000; k++)
    x = mix(x) + k;
  return x;
}

NOINLINE void five_apart(void) {
  // CHECK-DAG: :[[@LINE+2]]:3: remark: parallelised {{.*}} those 5 or more before
  // CHECK-DAG: :[[@LINE+1]]:3: remark: mapped this loop onto 4 cores
  for (int i = 0; i < N; i++) // GAINS
    a[i + 5] = heavy(a[i] + i);
}

NOINLINE void eight_channels(void) {
  // CHECK-DAG: :[[@LINE+2]]:3: remark: parallelised {{.*}} those 8 or more before
  // CHECK-DAG: :[[@LINE+1]]:3: remark: mapped this loop onto 4 cores
  for (int i = 0; i < N; i++) // GAINS
    a[i] = state[i % 8] = heavy(state[i % 8] + a[i]);
}

NOINLINE void the_nearer_of_two(void) {
  // CHECK-DAG: :[[@LINE+1]]:3: remark: parallelised {{.*}} those 6 or more before
  for (int i = 0; i < N; i++) // GAINS
    a[i + 100] = taps[i % 6] = heavy(a[i] + taps[i % 6]);
}

NOINLINE void in_batches(void) {
  // CHECK-DAG: :[[@LINE+1]]:3: remark: parallelised {{.*}} those 37 or more before
  for (int i = 0; i < N; i++) // GAINS
    a[i + 100] = heavy(a[i] + a[i + 63]);
}

int main(void) {
  five_apart();
  eight_channels();
  the_nearer_of_two();
  in_batches();
  show(a, sizeof a);
}
