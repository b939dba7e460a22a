// RUN: %refused-as MayBeErrno

#include <math.h>

void levels(double *out, int **in, int n) {
  // CHECK: :[[@LINE+1]]:3: remark: not parallelised: the pointer used at line [[@LINE+2]] may be the address of errno
  for (int i = 0; i < n; i++)
    out[i] = log(*in[i]);
}
