// Helpers do not make C++'s reference counts atomic, but a thread of the program's still does.
//
// RUN: %same %s --flags=-pthread
//
// A count that was loaded before the test for threads would be stale if one has just ended.
// RUN: env KPN_OPTIONS=--force %kpn-cc -S -emit-llvm %s -o - | FileCheck %s
// CHECK: @kpn1_company{{.*}} monotonic
// CHECK: br i1 %{{.*}}, label %[[PLAIN:[0-9]+]], label
// CHECK: {{^}}[[PLAIN]]:
// CHECK-NEXT: %[[OLD:[0-9]+]] = load i32
// CHECK-NEXT: add i32 %[[OLD]],

#include <memory>
#include <thread>

#include "../Inputs/work.h"

static unsigned words[4000];

NOINLINE static void share(const std::shared_ptr<int> &pointer) {
  for (int i = 0; i < 300000; i++) {
    auto copy = pointer;
    asm volatile("" ::: "memory");
  }
}

int main() {
  for (int i = 0; i < 4000; i++) // RUNS
    words[i] = churn(i);
  auto pointer = std::make_shared<int>(1);
  share(pointer);
  std::thread other(share, std::cref(pointer));
  share(pointer);
  other.join();
  printf("%ld %x\n", pointer.use_count(), words[unknown(77)]);
}
