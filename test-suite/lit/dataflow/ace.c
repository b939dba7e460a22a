// The producer and consumer of the ACE paper, Figures 3.1 and 4.1.
// RUN: %dataflow %s 2>&1 | FileCheck %s --match-full-lines
// RUN: %kpn explain --dataflow -fno-unroll-loops %s | FileCheck %s --check-prefix=EXPLAIN
// RUN: %kpn explain -fno-unroll-loops %s | FileCheck %s --check-prefix=UNASKED
int a[10], results[10];

static __attribute__((noinline)) int F(int x) { return x * x + 1; }

void figure(void) {
  for (int i = 1; i <= 9; i++)
    a[i] = i;
  for (int i = 1; i <= 9; i++)
    results[i] = F(a[i - 1]);
}

// CHECK:      {{.*}}ace.c:10:3: remark: exact dataflow: 2 processes, 1 channel
// CHECK-NEXT: process P0 (line 11): i = 1..9; 9 firings
// CHECK-NEXT: process P1 (F, line 13): i = 1..9; 9 firings
// CHECK-NEXT: channel P0 -> P1 through a: in order, skips
// CHECK-NEXT:   reads from: i' = i - 1
// CHECK-NEXT:   producer port: i = 1..8
// CHECK-NEXT:   consumer port: i = 2..9

// EXPLAIN:      network: exact dataflow: 2 processes, 1 channel
// EXPLAIN-NEXT: ace.c:10:3
// EXPLAIN:      = channel P0 -> P1 through a: in order, skips
// EXPLAIN-NEXT:     reads from: i' = i - 1
// EXPLAIN:      no loop has enough work to matter

// UNASKED-NOT: dataflow
// UNASKED:     no loop has enough work to matter
