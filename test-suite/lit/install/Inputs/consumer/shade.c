#include <kpn.h>

unsigned shade(unsigned seed) {
  for (int round = 0; round < 300; round++) {
    KPN_LEAVE_ALONE(); // or --force would make a network of it
    seed = (seed ^ seed >> 13) * 2654435761u + round;
  }
  return seed;
}
