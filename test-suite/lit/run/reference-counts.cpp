// Helpers do not make C++'s reference counts atomic, but a thread of the program's still does.
//
// RUN: %same %s --flags=-pthread
// RUN: env KPN_OPTIONS=--force %kpn-cc -S %s -o - | FileCheck %s
// CHECK: __libc_single_threaded
// CHECK: kpn1_company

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
