// An alignment is no factor of the size: what lies past the block's end may be another object's.
//
// RUN: env KPN_OPTIONS="--force --dump" %kpn-cc -c -o %t.o %s 2>&1 | FileCheck %s
// CHECK: writes base{{[0-9]+}}[0..=255]

#include "../Inputs/work.h"

void scatter(const unsigned *places) {
  unsigned *counts = aligned_alloc(64, 256);
  for (int i = 0; i < 300; i++)
    counts[places[i]] = slow(i);
  show(counts, 256);
}
