// Inlining shows the length, and LLVM would then return 1 where glibc returns a difference.
//
// RUN: %same %s

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static unsigned work(unsigned x) {
  for (int k = 0; k < 2000; k++)
    x = (x ^ x >> 13) * 2654435761u + k;
  return x;
}
// Near the end of a page, glibc takes another path, which may return another number.
_Alignas(64) unsigned char a[1000][64], b[1000][64];
int order[1000];
__attribute__((noinline)) int compare(const void *x, const void *y, size_t n) { return memcmp(x, y, n); }
int main(int argc, char **argv) {
  for (int i = 0; i < 1000; i++) a[i][3] = i * argc, b[i][3] = 7 * i; // RUNS
  for (int i = 0; i < 1000; i++) order[i] = compare(a[i], b[i], 8) * (work(i) & 7);
  int sum = 0;
  for (int i = 0; i < 1000; i++) sum += abs(order[i]);
  printf("%d\n", sum);
}
