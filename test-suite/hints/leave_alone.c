#include "../lit/Inputs/work.h"
#include "kpn.h"

int main(void) {
  for (int i = 0; i < 2000; i++) {
    KPN_LEAVE_ALONE();
    printf("%u\n", slow(slow(i)));
  }
}
