#include "shade.h"

unsigned shade(unsigned seed) {
  for (int round = 0; round < 500; round++)
    seed = (seed ^ seed >> 13) * 2654435761u + round;
  return seed;
}
