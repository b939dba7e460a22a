// Which builds get a scout, and what is said of it.
//
// DEFINE: %{build} = %kpn-cc -Rpass=kpn -c %s -o %t.o
// RUN: env KPN_OPTIONS= %{build} 2>&1 | FileCheck %s
// RUN: env KPN_OPTIONS= %kpn explain %s | FileCheck %s --check-prefix=EXPLAIN
// EXPLAIN: scout: scouted
// EXPLAIN: parallelised, 1 scouted
//
// Its runtime needs no symbol that a program is free to define.
// RUN: llvm-nm -u -j %t.o | grep -vxE 'getppid|getpid|printf' > %t.names && grep -q __errno_location %t.names
// RUN: not grep -vxE -f %S/../faults/Inputs/allowed-symbols.txt %t.names
//
// Otherwise the object is the plain one.
// RUN: env KPN_OPTIONS=--scout=off %{build} && %cc -Rpass=kpn -c %s -o - | cmp - %t.o
// RUN: %{build} -fno-pie && %cc -Rpass=kpn -fno-pie -c %s -o - | cmp - %t.o
// RUN: %{build} -fsanitize=address 2>&1 | count 0
// RUN: %{build} -finstrument-functions-after-inlining 2>&1 | count 0
// RUN: %{build} -DPROTECTS 2>&1 | count 0
// RUN: %{build} -DFORKS 2>&1 | count 0
// RUN: %{build} --target=aarch64-linux-gnu 2>&1 | count 0
// RUN: %{build} -Dmain=entry -w 2>&1 | count 0
//
// A panic takes the gate out again.
// RUN: env KPN_OPTIONS='--scout=only --force --inject-late-panic' %kpn-cc -Xclang -llvm-verify-each \
// RUN:   %s -o %t 2>&1 | grep 'left this file sequential'
// RUN: %cc %s -o %t.plain && %t.plain > %t.expected
// RUN: rm -f %t.stats && env KPN_WORKERS=2 KPN_STATS=%t.stats %t | cmp - %t.expected
// RUN: not test -e %t.stats
//
// One worker starts no copy.
// RUN: env KPN_OPTIONS='--scout=only --force' %kpn-cc %s -o %t
// RUN: env KPN_WORKERS=1 KPN_STATS=%t.stats %t | cmp - %t.expected && not test -e %t.stats
//
// Without RELRO a scout could change constants, so there is none.
// RUN: env KPN_OPTIONS='--scout=only --force' %kpn-cc -Wl,-z,norelro %s -o %t
// RUN: env KPN_WORKERS=2 KPN_STATS=%t.stats %t | cmp - %t.expected && grep why=no-copy %t.stats
//
// The runtime's assembly fits these flags.
// RUN: for flag in -masm=intel -fno-integrated-as -femulated-tls; do \
// RUN:   rm %t.stats && env KPN_OPTIONS='--scout=only --force' %kpn-cc $flag %s -o %t && \
// RUN:   env KPN_WORKERS=2 KPN_STATS=%t.stats %t | cmp - %t.expected && grep ^scout %t.stats || exit 1; \
// RUN: done
#include "Inputs/stages.h"
#include <signal.h>
#include <sys/mman.h>

static NOINLINE void filter(unsigned *out, unsigned seed) {
  for (int k = 0; k < WORDS; k++)
    out[k] = seed = churn(seed);
}

static inline void split(int number) { fork(); }

int main(void) {
  unsigned out[WORDS];
#ifdef PROTECTS
  mprotect(NULL, 0, PROT_READ);
#elif FORKS
  signal(SIGALRM, split);
#endif
  // CHECK: when.c:[[@LINE+1]]:3: remark: scouted
  for (int frame = 0; getppid() && frame < 1000; frame++) {
    filter(out, frame);
    printf("%08x\n", code(out));
  }
}
