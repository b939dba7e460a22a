// Two sequences end at one block. Lifting the first gives it a new last jump, so taking the second's
// blocks out again must not look at the old one. The heap is poisoned, for a stale handle to fail.
//
// RUN: env MALLOC_PERTURB_=165 GLIBC_TUNABLES=glibc.malloc.tcache_count=0 \
// RUN:   %kpn-cc -Werror -Rpass-missed=kpn -c %s -o %t.o 2>&1 | FileCheck %s
// RUN: %cc -Rpass-missed=kpn -c %s -o - | cmp - %t.o
// CHECK: not parallelised
extern unsigned char bytes[1 << 20];
extern int *channels[8];
void report(int);

#define NEST(value)                                                                                \
  for (int sample = 0; sample < samples; sample++)                                                 \
    for (int channel = 0; channel < count; channel++)                                              \
  channels[channel][sample] = (value)

int unpack(int samples, int count, int format, int is_signed, int shift) {
  if (format == 1) {
    report(1);
    NEST(bytes[sample] / 3);
    NEST(channels[channel][sample] / 5);
  } else if (format == 2) {
    report(2);
    NEST(bytes[sample] / 7);
    NEST(channels[channel][sample] / 9);
  } else if (format == 3) {
    if (is_signed)
      NEST((signed char)bytes[sample] / 11);
    else
      NEST(bytes[sample] / 13);
  } else {
    report(0);
    return 0;
  }
  if (shift) {
    report(shift);
    NEST(channels[channel][sample] >> shift);
  }
  return 1;
}
