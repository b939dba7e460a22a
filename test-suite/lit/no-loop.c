// A file without a loop gets no remark, and the same object code as without the plugin.
//
// RUN: %cc -c %s -o %t.plain.o
// RUN: %kpn-cc -c %s -o %t.kpn.o
// RUN: cmp %t.plain.o %t.kpn.o
// RUN: %kpn-cc -Rpass=kpn -Rpass-missed=kpn %s -o %t 2>&1 | count 0
// RUN: %t world | FileCheck %s
// RUN: %same %s --args=world
// RUN: not %same %s --expect-run 2>&1 | FileCheck %s --check-prefix=IDLE
//
// CHECK: hello, world
// IDLE: no network ran under --force

#include <stdio.h>

int main(int argc, char **argv) {
  printf("hello, %s\n", argc > 1 ? argv[1] : "nobody");
  return 0;
}
