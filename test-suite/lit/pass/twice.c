// A second run transforms neither the gated loop, nor its tasks, nor the runtime.
//
// RUN: %cc -gline-tables-only -Xclang -disable-llvm-passes -S -emit-llvm %s -o %t.ll
// RUN: env KPN_OPTIONS=--force %kpn-opt -passes='function(sroa),kpn' -S %t.ll -o %t.once.ll
// RUN: FileCheck %s --input-file=%t.once.ll
// RUN: env KPN_OPTIONS=--force %kpn-opt -passes=kpn -pass-remarks=kpn -S %t.once.ll \
// RUN:   -o %t.twice.ll 2>&1 | count 0
// RUN: llvm-diff %t.once.ll %t.twice.ll
//
// CHECK: define internal {{.*}} @map.kpn.task0(

unsigned map(const unsigned *in) {
  unsigned sum = 0;
  for (; *in; in++)
    sum += *in / (*in % 7 + 1);
  return sum;
}
