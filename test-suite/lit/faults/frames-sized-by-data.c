// Frames whose sizes come from data count towards the memory cap as well.
//
// RUN: %cc %S/Inputs/peak.c -o %t.peak
// RUN: %cc %s -o %t.plain && %t.plain | cksum > %t.expected
// RUN: env KPN_OPTIONS=--force %kpn-cc %s -o %t && rm -f %t.stats
// RUN: env KPN_WORKERS=8 KPN_MEMORY=40000000 KPN_STATS=%t.stats %t.peak 50 %t | cksum | cmp - %t.expected
// RUN: grep run %t.stats
// RUN: (ulimit -v 60000 && env KPN_WORKERS=8 %t) | cksum | cmp - %t.expected
// RUN: env KPN_OPTIONS='--force --cores=2' %kpn-cc %s -o %t
// RUN: env KPN_WORKERS=2 KPN_MEMORY=40000000 %t.peak 50 %t | cksum | cmp - %t.expected

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

unsigned sizes[24];

int main(int argc, char **argv) {
  // What is freed goes straight back to the system.
  mallopt(M_MMAP_THRESHOLD, 1 << 20);
  for (int i = 0; i < 24; i++)
    sizes[i] = 4000000 - 1000 * i * argc;
  for (int i = 0; i < 24 * argc; i++) {
    size_t n = sizes[i];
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
