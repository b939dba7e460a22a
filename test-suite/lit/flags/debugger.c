// gdb stops at a line of the loop inside a task, and shows that line in the task's frame.
//
// REQUIRES: gdb
// RUN: env KPN_OPTIONS=--force %kpn-cc -g %s -o %t
// RUN: env KPN_WORKERS=2 gdb -nx -batch -ex 'break debugger.c:17' -ex run -ex backtrace %t 2>&1 \
// RUN:   | FileCheck %s
//
// CHECK: {{^}}17{{[[:space:]]+}}words[i] = slow(state);
// CHECK: #0 {{.*}}main {{.*}}debugger.c:17
// CHECK: #1 {{.*}}main.kpn.task{{.*}}debugger.c:15
#include "../Inputs/work.h"
static unsigned words[100];
int main(void) {
  unsigned state = 1;
  for (int i = 0, n = unknown(100); i < n; i++) {
    state = slow(state);
    words[i] = slow(state);
  }
  show(words, sizeof words);
}
