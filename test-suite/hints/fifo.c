#include "../lit/Inputs/work.h"
#include "kpn.h"

enum { N = 2000 };
static unsigned place[N], queue[N];

UNTOUCHED static void number(int wraps) {
  for (int k = 0; k < N; k++)
    place[k] = wraps ? k % 50 : k;
}

int main(int argc, char **argv) {
  number(argc > 1);
  for (int i = 0; i < N; i++) {
    KPN_FIFO(queue);
    unsigned x = i;
    for (int k = 0; k < 8; k++)
      x = slow(x);
    queue[place[i]] = x;
    x = queue[place[i / 2]];
    for (int k = 0; k < 8; k++)
      x = slow(x);
    printf("%u\n", x);
  }
  show(queue, sizeof queue);
}
