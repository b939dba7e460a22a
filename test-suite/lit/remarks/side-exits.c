// Time that is past a side exit counts against a network.
//
// RUN: %kpn-cc -g -Rpass=kpn -Rpass-missed=kpn -fno-caret-diagnostics -c %s -o %t.o 2>&1 | FileCheck %s

#include "../Inputs/work.h"

void report(unsigned);
unsigned state;

void encode(const int *is_active, int n) {
  // CHECK:      :[[@LINE+2]]:3: remark: not parallelised: about {{[5-9][0-9]}}% of its time is on paths
  // CHECK-SAME: that tasks cannot run: the call of 'report' at line [[@LINE+4]]
  for (int i = 0; i < n; i++) {
    printf("%u\n", slow(i));
    if (is_active[i]) {
      report(i);
      for (int k = 0; k < 1000; k++)
        state = slow(state);
    }
  }
}

void sometimes(const int *is_active, int n) {
  // CHECK:      :[[@LINE+2]]:3: remark: parallelised {{.*}} speed-up 1.{{[3-7]}}x on 2 cores
  // CHECK-SAME: that counts about {{[1-4][0-9]}}% of its time on paths that tasks cannot run
  for (int i = 0; i < n; i++) {
    printf("%u\n", slow(slow(i)));
    if (is_active[i]) {
      report(i);
      state = slow(state);
    }
  }
}

void rarely(const int *is_bad, int n) {
  // CHECK:      :[[@LINE+3]]:3: remark: parallelised {{.*}} speed-up {{1\.9|2\.0}}x on 2 cores
  // CHECK-NOT:  cannot run
  // CHECK-SAME: that holds only if few iterations come to line [[@LINE+4]]
  for (int i = 0; i < n; i++) {
    printf("%u\n", slow(i));
    if (is_bad[i])
      report(i);
  }
}

void nothing_else(const int *is_wanted, int n) {
  // CHECK: :[[@LINE+1]]:3: remark: not parallelised: about {{[0-9]+}}% of its time is on paths
  for (int i = 0; i < n; i++)
    if (is_wanted[i])
      report(i);
}

void in_turn(unsigned *out, int n) {
  // CHECK: :[[@LINE+1]]:3: remark: not parallelised: every second iteration takes a path
  for (int i = 0; i < n; i++) {
    out[i] = slow(i);
    if (i % 2 == 0)
      report(i);
  }
}
