// A hint is not offered once a profile has shown it to be false.
//
// DEFINE: %{remarks} = %kpn cc -O2 -g -Rpass-missed=kpn -c %s -o %t.o
// RUN: %kpn cc -O2 -g --instrument %s -o %t && rm -f %t.true %t.false
// RUN: env KPN_PROFILE=%t.true %t > %t.out && env KPN_PROFILE=%t.false %t leave-one-out > %t.out
// RUN: %{remarks} --profile=%t.true 2>&1 | grep 'kind = "scratch"'
// RUN: %{remarks} --profile=%t.false 2>&1 | FileCheck %s --implicit-check-not=scratch

#include "../Inputs/work.h"

enum { N = 256 };
static unsigned order[N], work[N];

UNTOUCHED static void shuffle(void) {
  for (int k = 0; k < N; k++)
    order[k] = k * 7 % N;
}

int main(int argc, char **argv) {
  shuffle();
  // CHECK: :[[@LINE+1]]:3: remark: not parallelised: 'work' is written
  for (int i = 0; i < 60; i++) {
    for (int k = 0; k < (argc > 1 && i > 4 ? N - 1 : N); k++)
      work[order[k]] = i + k;
    for (int round = 0; round < 20; round++)
      for (int k = 0; k < N; k++)
        work[k] = mix(work[k] + work[(k + round) % N]);
    printf("%u\n", work[0]);
  }
}
