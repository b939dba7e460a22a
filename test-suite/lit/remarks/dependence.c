// Each kind of blocking dependence, with both lines, the variable and any remedy. The names are the
// same without -g, and in a file with CRLF line ends and a byte-order mark.
//
// DEFINE: %{remarks} = %kpn-cc -I%S -Rpass-missed=kpn -fno-caret-diagnostics -c -o %t.o
// RUN: %{remarks} -g %s -foptimization-record-file=%t.yaml 2>&1 | FileCheck %s
// RUN: grep 'Name: *Dependence$' %t.yaml | count 5
// RUN: %{remarks} %s 2>&1 | FileCheck %s
// RUN: sed -e '1s/^/\xef\xbb\xbf/' -e 's/$/\r/' %s > %t.c
// RUN: %{remarks} %t.c 2>&1 | FileCheck %s

#include "../Inputs/work.h"

unsigned variable(unsigned seed, int n) {
  // CHECK:      :[[@LINE+3]]:3: remark: not parallelised: 'seed' is set at line [[@LINE+5]]
  // CHECK-SAME: and used by the next iteration at line [[@LINE+3]]; that keeps [[#]]% of the work
  // CHECK-SAME: let the heavy work depend on the loop's counter or its input alone
  for (int i = 0; i < n; i++) {
    unsigned x = slow(seed);
    seed = x + i;
  }
  return seed;
}

unsigned table[64];

void memory(int n) {
  // CHECK:      :[[@LINE+3]]:3: remark: not parallelised: 'table' is written at line [[@LINE+5]]
  // CHECK-SAME: and may be used by a later iteration at line [[@LINE+3]];
  // CHECK-SAME: of the work in one task [-Rpass
  for (int i = 0; i < n; i++) {
    unsigned x = slow(table[i % 64]);
    table[x % 64] = x;
  }
}

void alias(unsigned *out, const char *in, const long *restrict index, int n) {
  // CHECK:      :[[@LINE+3]]:3: remark: not parallelised: 'out', written at line [[@LINE+5]],
  // CHECK-SAME: may overlap 'in', used at line [[@LINE+3]];
  // CHECK-SAME: if they never do, pass them as restrict pointers
  for (int i = 0; i < n; i++) {
    unsigned x = slow(strlen(in + index[i]));
    out[i] = x;
  }
}

volatile unsigned port;

void order(int n) {
  // CHECK:      :[[@LINE+3]]:3: remark: not parallelised: the input, output or other outside effects
  // CHECK-SAME: at line [[@LINE+3]] and line [[@LINE+4]] keep their order;
  // CHECK-SAME: that keeps [[#]]% of the work in one task
  for (int i = 0; i < n; i++) {
    unsigned x = slow(port);
    port = x;
  }
}

void early_exit(int n, const int **rows) {
  // CHECK:      :[[@LINE+3]]:3: remark: not parallelised: the exit at line [[@LINE+5]]
  // CHECK-SAME: must be decided before the next iteration runs line [[@LINE+3]];
  // CHECK-SAME: record the condition and test it after the loop
  for (int i = 0; i < n; i++) {
    unsigned x = slow(*rows[i]);
    if (x == 7)
      break;
  }
}
