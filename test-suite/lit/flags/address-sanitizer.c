// AddressSanitizer finds an overflow inside a task.
//
// RUN: env KPN_OPTIONS=--force %kpn-cc -g -fsanitize=address %s -o %t
// RUN: env KPN_WORKERS=2 ASAN_SYMBOLIZER_PATH=$(command -v llvm-symbolizer) not %t 2>&1 | FileCheck %s

#include "../Inputs/work.h"

int main(void) {
  unsigned *words = malloc(unknown(50) * sizeof *words);
  for (int i = 0, n = unknown(100); i < n; i++)
    // CHECK: heap-buffer-overflow
    // CHECK: #0 {{.*}}address-sanitizer.c:[[#@LINE+2]]
    // CHECK: #1 {{.*}}main.kpn.task
    words[i] = slow(i);
  show(words, 4);
}
