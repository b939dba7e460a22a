#include <stdio.h>

static unsigned hashes[4000];

int main(void) {
  for (unsigned i = 0; i < 4000; i++) {
    unsigned hash = i;
    for (int round = 0; round < 500; round++)
      hash = (hash ^ hash >> 13) * 2654435761u + round;
    hashes[i] = hash;
  }
  return fwrite(hashes, sizeof hashes, 1, stdout) != 1;
}
