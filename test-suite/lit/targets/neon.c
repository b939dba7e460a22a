// On 32-bit ARM, what `float` arithmetic gives depends on whether the SLP vectoriser takes it.
//
// DEFINE: %{cc} = env KPN_OPTIONS=--force %kpn-cc --target=arm-linux-gnueabihf -mcpu=cortex-a53 \
// DEFINE:   -c %s -o %t.o -Rpass=kpn -Rpass-missed=kpn
// RUN: %{cc} -DREAL=float 2>&1 | FileCheck %s
// RUN: %{cc} -DREAL=float -fno-slp-vectorize 2>&1 | FileCheck %s --check-prefix=TAKEN
// RUN: %{cc} -DREAL=float -mfpu=vfpv4 2>&1 | FileCheck %s --check-prefix=TAKEN
// RUN: %{cc} -DREAL=double 2>&1 | FileCheck %s --check-prefix=TAKEN

void decay(REAL (*rows)[4], int n) {
  // CHECK: [[#@LINE+2]]:3: remark: not parallelised: LLVM may move the float arithmetic at line [[#@LINE+5]]
  // TAKEN: [[#@LINE+1]]:3: remark: parallelised
  for (int i = 0; i < n; i++)
    for (int step = 0; step < 500; step++)
      for (int k = 0; k < 4; k++)
        rows[i][k] = rows[i][k] * (REAL)0.3 + (REAL)0.1;
}
