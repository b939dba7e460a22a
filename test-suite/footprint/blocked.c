// A loop that mostly waits: for its reader, which takes the output slowly.
#include <stdio.h>

enum { SAMPLES = 4096 };

int main(void) {
  static unsigned short samples[SAMPLES];
  while (fread(samples, sizeof samples, 1, stdin)) {
    unsigned level = 0;
    for (int at = 0; at < SAMPLES; at++) {
      for (int round = 0; round < 4; round++)
        level = (level ^ level >> 7) * 0x2c1b3c6du + samples[at];
      samples[at] = level >> 16;
    }
    fwrite(samples, sizeof samples, 1, stdout);
  }
}
