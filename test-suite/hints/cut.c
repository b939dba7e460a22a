#include "../lit/Inputs/work.h"
#include "kpn.h"

int main(void) {
  unsigned state = 1;
  for (int i = 0; i < 2000; i++) {
    unsigned x = slow(i + state);
    KPN_CUT();
    x = slow(x);
#ifdef FALSE
    state = x;
#endif
    printf("%u\n", x);
  }
}
