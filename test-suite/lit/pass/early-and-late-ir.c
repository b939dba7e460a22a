// The pass takes unrotated IR straight from the front end, and optimised IR at the link.
//
// RUN: %cc %s -o %t.plain && %t.plain > %t.expected
// DEFINE: %{run} = rm -f %t.stats && env KPN_WORKERS=3 KPN_STATS=%t.stats %t | cmp - %t.expected \
// DEFINE:   && cat %t.log %t.stats | FileCheck %s
//
// RUN: %cc -g -Xclang -disable-llvm-passes -S -emit-llvm %s -o %t.ll
// RUN: env KPN_OPTIONS=--force %kpn-opt -passes='function(sroa),kpn' -pass-remarks=kpn %t.ll -o %t.bc \
// RUN:   2> %t.log
// RUN: %cc %t.bc -o %t
// RUN: %{run}
//
// RUN: %cc -g -flto -c %s -o %t.o
// RUN: env KPN_OPTIONS=--force %cc -flto -fuse-ld=lld %t.o -o %t \
// RUN:   -Wl,--load-pass-plugin=%plugin,-mllvm,-pass-remarks=kpn > %t.log 2>&1
// RUN: %{run}

#include "../Inputs/work.h"

unsigned out[300][64];

int main(void) {
  int n = unknown(300);
  // CHECK: .c:[[@LINE+2]]:3: parallelised this loop
  // CHECK: run tasks={{.*}} line=[[@LINE+1]] ns=
  for (int i = 0; i < n; i++) {
    unsigned x = slow(i);
    for (int j = 0; j < 64; j++)
      out[i][j] = mix(x + j);
  }
  show(out, sizeof out);
}
