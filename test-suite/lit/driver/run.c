// `kpn run` says what each network did, or why it did not run. Nothing here depends on a time.
//
// RUN: %kpn cc -O2 -g %s -o %t
// DEFINE: %{forced} = env KPN_FORCE=1 KPN_WORKERS=2 %kpn run --

// RUN: %t apart > %t.expected && %{forced} %t apart 2> %t.summary | cmp - %t.expected
// RUN: FileCheck %s --check-prefix=APART < %t.summary
// RUN: %{forced} %t overlap 2>&1 | FileCheck %s --check-prefix=OVERLAP
// RUN: env KPN_WORKERS=0 %kpn run %t apart 2>&1 | FileCheck %s --check-prefix=ALONE
// RUN: env KPN_WORKERS=2 %kpn run %t short 2>&1 | FileCheck %s --check-prefix=SHORT

// The status passes through, and a signal's is the shell's.
// RUN: sh -c '%kpn run %t exit; echo status $?' 2>&1 | FileCheck %s --check-prefix=EXIT
// RUN: sh -c '%kpn run %t kill; echo status $?' 2>&1 | FileCheck %s --check-prefix=KILL
// RUN: %kpn run true 2>&1 | FileCheck %s --check-prefix=NONE
// RUN: not %kpn run %t.absent 2>&1 | FileCheck %s --check-prefix=ABSENT

#include "../Inputs/work.h"
#include <signal.h>

__attribute__((noinline)) void filter(unsigned *out, const unsigned *in, int n) {
  // APART:      in networks, {{[0-9]+}}% outside any network
  // APART:      run.c:[[@LINE+4]] (filter): {{[0-9]+}}% of the time
  // APART-NEXT:   its network had {{.*}} for {{999|1000}} iterations in 1 run
  // APART-NEXT:   overlap {{[0-9.]+}} on 2 workers
  // APART-NEXT:   bottleneck: task {{[12]}} (
  for (int i = 0; i < n; i++)
    out[i] = slow(in[i]);
  // OVERLAP: did not run: a check failed: '{{in|out}}' at run.c:[[@LINE-1]] may overlap '{{in|out}}' at run.c:[[@LINE-1]]
}

int main(int argc, char **argv) {
  char mode = argv[1][0];
  unsigned *data = calloc(4000, sizeof *data);
  // ALONE: did not run: the program may use only one core, or KPN_WORKERS is 0
  // SHORT:      (filter): {{.*}} in 5000 entries
  // SHORT-NEXT:   did not run: too little work
  for (volatile int i = 0; i < (mode == 's' ? 5000 : 1); i++)
    filter(data + (mode == 'o' ? 1 : 2000), data + unknown(0), mode == 's' ? 1 : 1000);
  printf("%u\n", data[999] + data[2999]);
  // KILL: did not end through exit or main
  // KILL: status 143
  if (mode == 'k')
    raise(SIGTERM);
  // EXIT: status 7
  return mode == 'e' ? 7 : 0;
}

// NONE: entered no loop that has a network
// ABSENT: cannot run
