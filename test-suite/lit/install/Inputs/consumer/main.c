#include <kpn.h>
#include <stdio.h>

enum { COUNT = 20000 };

unsigned shade(unsigned seed);
static unsigned pixels[COUNT];

// One file is enough for this loop.
static void draw(void) {
  for (unsigned i = 0; i < COUNT; i++) {
    unsigned pixel = i;
    for (int round = 0; round < 300; round++)
      pixel = (pixel ^ pixel >> 11) * 40503u + round;
    pixels[i] = pixel;
  }
}

// This one needs the whole program, or a hint about `shade`.
static unsigned checksum(void) {
  unsigned sum = 0;
  for (unsigned i = 0; i < COUNT; i++)
    sum = sum * 31 + shade(pixels[i]);
  return sum;
}

// A hint in the source must reach the plugin, even at the link.
static unsigned border(void) {
  unsigned sum = 0;
  for (unsigned i = 0; i < COUNT; i++) {
    KPN_LEAVE_ALONE();
    sum = sum * 31 + shade(i);
  }
  return sum;
}

int main(void) {
  draw();
  printf("%u\n", checksum());
  printf("%u\n", border());
  return 0;
}
