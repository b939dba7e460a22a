// A filter of frames of BYTES bytes, in the four ways that programs keep them. Reads standard input.
#include <stdio.h>
#include <stdlib.h>

static inline unsigned char shade(unsigned x) {
  for (int round = 0; round < 4; round++)
    x = (x ^ x >> 7) * 0x2c1b3c6du + round;
  return x >> 24;
}

static void filter(const unsigned char *from, unsigned char *to) {
  unsigned level = 0;
  for (int at = 0; at < BYTES; at++)
    to[at] = level = shade(level + from[at]);
}

int main(void) {
#if defined(STATIC)
  static unsigned char from[BYTES], to[BYTES];
  while (fread(from, 1, BYTES, stdin) == BYTES) {
    filter(from, to);
    fwrite(to, 1, BYTES, stdout);
  }
#elif defined(ONCE)
  unsigned char *from = malloc(BYTES), *to = malloc(BYTES);
  while (fread(from, 1, BYTES, stdin) == BYTES) {
    filter(from, to);
    fwrite(to, 1, BYTES, stdout);
  }
#elif defined(EACH)
  for (;;) {
    unsigned char *from = malloc(BYTES), *to = malloc(BYTES);
    if (fread(from, 1, BYTES, stdin) != BYTES)
      break;
    filter(from, to);
    fwrite(to, 1, BYTES, stdout);
    free(from);
    free(to);
  }
#elif defined(CHECKED)
  static unsigned char from[BYTES], to[BYTES];
  while (fread(from, 1, BYTES, stdin) == BYTES) {
    filter(from, to);
    if (fwrite(to, 1, BYTES, stdout) != BYTES)
      return 1;
  }
#endif
}
