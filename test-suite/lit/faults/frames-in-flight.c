// Each iteration allocates 32 MB and frees it. The frames in flight count towards the memory cap,
// and under a limit on the address space no malloc fails that succeeds in the plain build.
//
// RUN: %cc %S/Inputs/peak.c -o %t.peak
// RUN: %cc %s -o %t.plain && %t.plain | cksum > %t.expected
// RUN: %kpn-cc %s -o %t && rm -f %t.stats
// RUN: env KPN_FORCE=1 KPN_WORKERS=5 KPN_MEMORY=70000000 KPN_STATS=%t.stats %t.peak 80 %t | cksum | cmp - %t.expected
// RUN: grep run %t.stats
// RUN: (ulimit -v 200000 && env KPN_FORCE=1 KPN_WORKERS=5 %t) | cksum | cmp - %t.expected
// RUN: rm %t.stats && (ulimit -v 2000000 && env KPN_FORCE=1 KPN_WORKERS=5 KPN_STATS=%t.stats %t) | cksum | cmp - %t.expected
// RUN: grep 'workers=[234] ' %t.stats
// RUN: env KPN_OPTIONS=--cores=2 %kpn-cc -Rpass=kpn %s -o %t 2>&1 | grep remark
// RUN: env KPN_WORKERS=2 KPN_MEMORY=40000000 %t.peak 50 %t | cksum | cmp - %t.expected

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  size_t n = 8000000 * argc;
  for (int i = 0; i < 20 * argc; i++) {
    unsigned *frame = malloc(4 * n);
    for (size_t k = 0; k < n; k++) {
      unsigned x = k + i;
      for (int j = 0; j < 4; j++)
        x = (x ^ x >> 13) * 2654435761u + j;
      frame[k] = x;
    }
    fwrite(frame, 4, n, stdout);
    free(frame);
  }
}
