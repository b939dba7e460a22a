// RUN: %kpn-cc -fPIC -fsemantic-interposition -Rpass-missed=kpn -c %s -o %t.o 2>&1 | FileCheck %s
// RUN: %kpn-cc -fPIC -fno-semantic-interposition -Rpass=kpn -c %s -o %t.o 2>&1 \
// RUN:   | FileCheck %s --check-prefix=REMEDY

#include "../Inputs/work.h"

unsigned exported(unsigned x) { return slow(x); }

void each(unsigned *out, int n) {
  // CHECK:  :[[@LINE+2]]:3: remark: not parallelised: {{.*}} compile with -fno-semantic-interposition
  // REMEDY: :[[@LINE+1]]:3: remark: parallelised
  for (int i = 0; i < n; i++)
    out[i] = exported(i);
}
