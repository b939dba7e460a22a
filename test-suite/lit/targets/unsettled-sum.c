// Whether the inner loop runs as vectors, and so how it rounds, depends on where `a` and `b` point.
//
// RUN: env KPN_OPTIONS=--force %kpn-cc --target=aarch64-linux-gnu -c %s -o %t.o -Rpass-missed=kpn 2>&1 \
// RUN:   | FileCheck %s
// RUN: env KPN_OPTIONS=--force %kpn-cc --target=aarch64-linux-gnu -c %s -o %t.o -Rpass=kpn \
// RUN:   -ffp-contract=off 2>&1 | FileCheck %s --check-prefix=REMEDY
// RUN: env KPN_OPTIONS=--force %kpn-cc --target=aarch64-linux-gnu -c %s -o %t.o -Rpass=kpn \
// RUN:   -fno-vectorize 2>&1 | FileCheck %s --check-prefix=REMEDY

void rows(float *restrict out, float *a, const float *b, long n, long m) {
  // CHECK: [[#@LINE+2]]:3: remark: not parallelised: LLVM fuses the multiply-add at line [[#@LINE+5]]
  // REMEDY: [[#@LINE+1]]:3: remark: parallelised
  for (long i = 0; i < n; i++) {
    float sum = 0;
    for (long k = 0; k < m; k++) {
      sum += b[k] * b[k];
      a[i * m + k] = b[k] + i;
    }
    out[i] = sum;
  }
}

// LLVM 22 has no test of the count here, but still one of the addresses.
void rows_of_one_length(float *restrict out, float *a, const float *b, long n) {
  // CHECK: [[#@LINE+2]]:3: remark: not parallelised: LLVM fuses the multiply-add at line [[#@LINE+5]]
  // REMEDY: [[#@LINE+1]]:3: remark: parallelised
  for (long i = 0; i < n; i++) {
    float sum = 0;
    for (long k = 0; k < 1003; k++) {
      sum += b[k] * b[k];
      a[i * 1003 + k] = b[k] + i;
    }
    out[i] = sum;
  }
}
