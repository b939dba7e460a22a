#include "../lit/Inputs/work.h"
#include "kpn.h"
#include <unistd.h>

static inline unsigned digest(unsigned x) {
  for (int k = 0; k < 300; k++)
    x = churn(x);
  return x;
}

int main(int argc, char **argv) {
  unsigned block[1024], last = digest(unknown(5));
  // Lets the pipe fill.
  usleep(50000);
  while (fread(block, sizeof block, 1, stdin) == 1) {
    KPN_READ_AHEAD();
    unsigned x = digest(block[0]);
    printf("%u\n", x);
    if (x == last)
      break;
  }
  // Going round the FILE shows how much has been taken from the pipe.
  if (argc > 1 && read(0, block, 4) == 4)
    printf("%u\n", block[0]);
}
