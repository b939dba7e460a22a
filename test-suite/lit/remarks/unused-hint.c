// A refusal says so if a hint does not apply to its pointer.
//
// RUN: %kpn-cc -g -I%S/../../../include -Rpass-missed=kpn -c %s -o %t.o 2>&1 | FileCheck %s

#include "../Inputs/scratch.h"
#include <kpn.h>

unsigned small[WORDS], large[2 * WORDS];

void either(int is_large) {
  set_up();
  unsigned *w = is_large ? large : small;
  // CHECK: :[[@LINE+1]]:3: remark: not parallelised: {{.*}} does not apply, as its pointer is not always
  for (int i = 0; i < ROUNDS; i++) {
    KPN_SCRATCH(w);
    use_as_scratch(w, i);
  }
  show(out, sizeof out);
}
