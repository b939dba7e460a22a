// An earlier stage would never end in the iterations after the failing assert.
//
// RUN: %kpn-cc -Rpass=kpn %s -o %t 2>&1 | FileCheck %s
// RUN: for n in 1 2 5; do env KPN_WORKERS=$n not --crash %t 2>&1 >/dev/null | grep "r != bad" || exit 1; done

#include <assert.h>
#include <stdio.h>

static unsigned work(unsigned x) {
  for (int k = 0; k < 2000; k++)
    x = (x ^ x >> 13) * 2654435761u + k;
  return x;
}

static unsigned length[20000];

int main(int argc, char **argv) {
  for (int i = 0; i < 20000; i++)
    length[i] = i < 15000 + argc ? 2 * i + 1 : 0;
  unsigned bad = work(30000 + argc), position = 0;
  for (int i = 0; i < 20000; i++) { // CHECK: :[[@LINE]]:{{.*}} parallelised
    for (;;) {
      position = (position * 3 + length[i]) % 1000003;
      if (length[i] * position % 4)
        break;
    }
    unsigned r = work(length[i]);
    assert(r != bad);
    printf("%u %u\n", position, work(r + position));
  }
}
