// The library's `new[]` calls this file's `operator new`, so it is an unknown call.
//
// RUN: %same %s

#include "../Inputs/work.h"
#include <new>
static unsigned calls, frees;
NOINLINE void *operator new(size_t n) { calls++; return malloc(n); }
NOINLINE void operator delete(void *p) noexcept { frees++; free(p); }
unsigned *kept[2000];
int main() {
    for (int i = 0; i < 2000; i++) { // REFUSED: 'operator new[]'
      unsigned *p = new unsigned[4];
      p[0] = slow(i); kept[i] = p;
      printf("%u %u\n", slow(p[0]), calls);
    }
  printf("%d\n", calls);
}
