// What a remark must not say. No line may have a remedy.
//
// DEFINE: %{check} = FileCheck %s --implicit-check-not=hint --implicit-check-not=flto \
// DEFINE:   --implicit-check-not="declare it" --implicit-check-not=CELL --implicit-check-not=cell
// RUN: %kpn-cc -g -Rpass-missed=kpn -fno-caret-diagnostics -c %s -o %t.o 2>&1 | %{check}
// RUN: %kpn cc -O2 -g -flto -fPIC -fvisibility=protected -shared -DLINKED -Rpass-missed=kpn %s -o %t.so 2>&1 \
// RUN:   | %{check} --check-prefix=LTO

#include "../Inputs/work.h"
#include <unistd.h>

unsigned matrix[256][256], ring[64], order[256], out[1000];

void solve(int n) {
  // CHECK: :[[@LINE+1]]:3: remark: not parallelised: 'matrix' is written
  for (int step = 0; step < n; step++)
    for (int k = 0; k < 256; k++)
      matrix[order[k] % 256][k] = slow(matrix[matrix[k][0] % 256][k]);
}

void history(int n) {
  // CHECK: :[[@LINE+1]]:3: remark: not parallelised: 'ring' is written
  for (int i = 0; i < n; i++) {
    ring[order[i & 255] % 64] = i;
    ring[i % 64] = slow(ring[(i + 7) % 64]);
  }
}

unsigned read_afterwards(int n) {
  static unsigned last[256];
  // CHECK: :[[@LINE+1]]:3: remark: not parallelised: 'last' is written
  for (int i = 0; i < n; i++) {
    for (int k = 0; k < (n > 1 && i > 40 ? 255 : 256); k++)
      last[order[k]] = i + k;
    for (int k = 0; k < 256; k++)
      last[k] = slow(last[k] + last[255 - k]);
  }
  return last[n % 256];
}

#define CELL(k) ring[(k) % 64]
#define cell ring[5]

void macros(int n) {
  // CHECK: :[[@LINE+1]]:3: remark: not parallelised: 'ring' is written
  for (int i = 0; i < n; i++)
    CELL(order[i & 255]) = slow(cell + CELL(i));
}

void of_libc(int n) {
  // CHECK: :[[@LINE+1]]:3: remark: not parallelised: the call of 'getpgid' {{.*}} function of libc
  for (int i = 0; i < n; i++)
    out[i] = slow(getpgid(i));
}

#ifdef LINKED
unsigned of_a_library(unsigned, const char *);

void linked(int n) {
  // LTO: :[[@LINE+1]]:3: not parallelised: the call of 'of_a_library' {{.*}} not in the link's bitcode
  for (int i = 0; i < n; i++)
    out[i] = of_a_library(slow(i), "");
}
#endif
