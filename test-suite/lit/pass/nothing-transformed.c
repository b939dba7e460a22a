// Loops that are lifted and refused leave no trace, nor do the copies of 'create' and 'churn' for
// their calling contexts.
//
// RUN: %kpn-cc -Rpass=kpn -Rpass-missed=kpn -c %s -o %t.o 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not='parallelised this'
// RUN: %cc -c %s -o %t.plain.o
// RUN: %kpn-cc -c %s -o %t.o
// RUN: cmp %t.plain.o %t.o
// RUN: %cc -g -c %s -o %t.plain.o
// RUN: %kpn-cc -g -c %s -o %t.o
// RUN: cmp %t.plain.o %t.o

#include <stdlib.h>

__attribute__((noinline)) static unsigned *create(int count) { return calloc(count, 4); }

__attribute__((noinline)) static unsigned churn(unsigned *table, int rounds) {
  unsigned x = 1;
  // CHECK: [[@LINE+1]]:3: remark: not parallelised
  for (int i = 0; i < rounds; i++)
    for (int k = 0; k < 200; k++)
      x = table[x % 64] += (x ^ x >> 15) * 0x2c1b3c6du;
  return x;
}

int main(int argc, char **argv) {
  return churn(create(64), argc * 1000) + churn(create(128), argc * 2000);
}
