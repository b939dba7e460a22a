// The guard comes after the question whether to run and before the run. It is safe from overflow,
// and absent where the arrays are known to differ.
//
// RUN: %kpn-cc -S -emit-llvm %s -o %t.ll
// RUN: FileCheck %s --input-file=%t.ll
// RUN: FileCheck %s --input-file=%t.ll --check-prefix=PROVED

#include "../Inputs/work.h"

// CHECK-LABEL: define internal {{.*}} @may_overlap.kpn(
// CHECK:       call i64 @kpn1_ask.{{.*}}(
// CHECK-DAG:   ptrtoint ptr
// CHECK-DAG:   @llvm.sadd.with.overflow.i64
// CHECK:       icmp s{{[lg][te]}} i64
// CHECK:       br i1
// CHECK:       call i64 @kpn1_run.{{.*}}(
void may_overlap(unsigned *out, const unsigned *in, int n) {
  for (int i = 0; i < n; i++)
    out[i] = slow(in[i]);
}

// PROVED-LABEL: define internal {{.*}} @never_overlap.kpn(
// PROVED-NOT:   ptrtoint
// PROVED:       call i64 @kpn1_run.{{.*}}(
unsigned source[1000], result[1000];

void never_overlap(int n) {
  for (int i = 0; i < n; i++)
    result[i] = slow(source[i]);
}
