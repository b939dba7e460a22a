// LLVM bounds `i` by the very exit that the tasks would run past.
//
// RUN: %same %s

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static unsigned work(unsigned x) {
  for (int k = 0; k < 2000; k++)
    x = (x ^ x >> 13) * 2654435761u + k;
  return x;
}
#include <sys/mman.h>
__attribute__((noinline)) int search(const unsigned *rows) {
  int i; unsigned all = 0;
#pragma clang loop unroll(disable)
  for (i = 0;; i++) { // RUNS
    all = all * 3 + work(rows[i * 1024]);
    if (i >= (int)(all & 1 | 2)) break;
  }
  return i;
}
int main(int argc, char **argv) {
  unsigned *p = mmap(0, 1<<20, 3, MAP_PRIVATE|MAP_ANONYMOUS, -1, 0);
  mprotect(p + 7*1024, 1<<19, 0);
  int sum = 0;
  for (int r = 0; r < 100; r++) { p[2048] = r; sum += search(p); fflush(0); sched_yield(); }
  printf("%d\n", sum);
}
