// A task must not run the handler, as the form of `new` that does not throw would.
//
// RUN: %same %s

#include "../Inputs/work.h"
#include <new>
static int calls;
static void handler() { calls++; printf("handler %d\n", calls); throw std::bad_alloc(); }
size_t sizes[2000]; unsigned *kept[2000];
int main() {
  for (int i = 0; i < 2000; i++) sizes[i] = i == 1500 ? (size_t)1 << 50 : 16;
  std::set_new_handler(handler);
  try {
    for (int i = 0; i < 2000; i++) { // REFUSED: may throw
      unsigned *p = new unsigned[sizes[i]];
      p[0] = slow(i); kept[i] = p;
      printf("%u\n", slow(p[0]));
    }
  } catch (std::bad_alloc &) { printf("caught after %d\n", calls); }
}
