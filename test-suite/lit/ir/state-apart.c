// Neighbouring fields that two tasks own move to buffers of the runtime's, each on its own cache
// lines, so neither task touches the structure.
//
// RUN: env KPN_OPTIONS=--dump %kpn-cc -S -emit-llvm %s -o %t.ll 2>&1 | FileCheck %s --check-prefix=PLAN
// RUN: llvm-extract --rfunc='work\.kpn\.task' -S %t.ll -o - \
// RUN:   | FileCheck %s --implicit-check-not=@codec
//
// PLAN: -- plan
// PLAN-COUNT-2: relocated
// CHECK: define {{.*}} @work.kpn.task0
// CHECK: define {{.*}} @work.kpn.task1

#include "../Inputs/work.h"

struct {
  unsigned front[4], back[4];
} codec;

void work(int n) {
  for (int i = 0; i < n; i++) {
    unsigned x = codec.front[i % 4] = slow(codec.front[i / 4 % 4] + i);
    codec.back[x % 4] = slow(codec.back[x / 4 % 4] + x);
  }
}
