// Each kind of operation that tasks cannot run, with its line and any remedy.
//
// RUN: %kpn-cc -g -fexceptions -Rpass-missed=kpn -fno-caret-diagnostics -c %s -o %t.o \
// RUN:   -foptimization-record-file=%t.yaml 2>&1 | FileCheck %s
// RUN: grep 'Name: *Opaque$' %t.yaml | count 8

#include "../Inputs/work.h"

void elsewhere(unsigned, const char *);
unsigned out[1000];

void unseen(int n) {
  // CHECK:      :[[@LINE+2]]:3: remark: not parallelised: the call of 'elsewhere' at line [[@LINE+3]]
  // CHECK-SAME: its body is not here; if it is in another of your files, build with kpn cc and add -flto
  for (int i = 0; i < n; i++)
    elsewhere(slow(i), "unseen");
}

static void print_digits(unsigned x) {
  if (x > 9)
    print_digits(x / 10);
  // CHECK:      :[[@LINE+6]]:3: remark: not parallelised: the outside effect or thread-local at line
  // CHECK-SAME: [[@LINE+1]] is in a function that cannot be inlined
  fputc('0' + x % 10, stdout);
}

void buried(int n) {
  for (int i = 0; i < n; i++)
    print_digits(slow(i));
}

void indirect(void (**callbacks)(unsigned), int n) {
  // CHECK:      :[[@LINE+2]]:3: remark: not parallelised: the call through a pointer at line [[@LINE+3]]
  // CHECK-SAME: may do anything
  for (int i = 0; i < n; i++)
    callbacks[i](slow(i));
}

void assembly(int n) {
  // CHECK:      :[[@LINE+2]]:3: remark: not parallelised: the inline assembly at line [[@LINE+3]]
  // CHECK-SAME: may do anything; write it in C or with a builtin
  for (int i = 0; i < n; i++)
    __asm__ volatile("" : : "r"(slow(i)) : "memory");
}

void atomic(_Atomic unsigned *total, int n) {
  // CHECK:      :[[@LINE+2]]:3: remark: not parallelised: the atomic operation at line [[@LINE+3]]
  // CHECK-SAME: do it once, outside the loop
  for (int i = 0; i < n; i++)
    *total += slow(i);
}

void uses_errno(int n) {
  // CHECK:      :[[@LINE+2]]:3: remark: not parallelised: errno is used at line [[@LINE+4]],
  // CHECK-SAME: look at it only after a failure
  for (int i = 0; i < n; i++) {
    out[i] = log(slow(i));
    out[i] += errno;
  }
}

void stack(int n) {
  // CHECK:      :[[@LINE+2]]:3: remark: not parallelised: the stack frame is used or grown at line
  // CHECK-SAME: [[@LINE+2]]
  for (int i = 0; i < n; i++) {
    unsigned row[i + 1];
    memset(row, i, sizeof row);
    row[i / 2] = slow(i);
    out[i] = row[out[i]];
  }
}

void release(int *);

void exception(int n) {
  __attribute__((cleanup(release))) int resource = 0;
  // CHECK:      :[[@LINE+2]]:3: remark: not parallelised: the code at line [[@LINE+3]] may throw
  // CHECK-SAME: or catch an exception in most iterations
  for (int i = 0; i < n; i++)
    elsewhere(slow(i), "exception");
}
