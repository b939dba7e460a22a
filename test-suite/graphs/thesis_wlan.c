// The channel decoder of Bijlsma's chapter 8. The data decide which of two modes a sample gets.
#include "stages.h"

STAGE(radio_frontend, 400)
STAGE(detect, 400)
STAGE(decode, 400)
STAGE(process_sample0, 400)
STAGE(process_sample1, 400)

int main(void) {
  unsigned state = 0, result = 0;
  for (int i = 0; i < ROUNDS; i++) {
    unsigned sample = radio_frontend(i);
    if (state == 0) {
      state = detect(sample) >> 31;
    } else {
      unsigned value0 = decode(sample);
      state = value0 >> 28 != 0;
      unsigned value1 = process_sample0(value0);
      result = process_sample1(value1);
    }
  }
  printf("%08x\n", result);
}
