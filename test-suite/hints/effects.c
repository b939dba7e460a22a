#include "../lit/Inputs/work.h"
#include "kpn.h"

enum { N = 5000 };
unsigned key = 5, calls, results[N];
int is_counting;

void digest(unsigned *result, unsigned x) {
  unsigned local[2] = {x, key};
  *result = slow(local[x & 1]);
  if (is_counting)
    calls++;
}

NOINLINE void each(void (*volatile *callback)(unsigned *, unsigned)) {
  void (*call)(unsigned *, unsigned) = (void (*)(unsigned *, unsigned))((uintptr_t)*callback ^ unknown(0));
  for (int i = 0; i < N; i++) {
    KPN_EFFECTS("key, is_counting", "#1[4]");
    call(&results[i], i);
  }
}

UNTOUCHED int main(int argc, char **argv) {
  void (*volatile callback)(unsigned *, unsigned) = digest;
  is_counting = argc > 1;
  each(&callback);
  show(results, sizeof results);
}
