/* Drivers that fill and read the loop's own arrays. */
#include "dsp.h"
void adc_read_block(short *, int), dac_write_block(const short *, int);
static iir_t a, b;
int main(void) {
  for (;;) {
    short in[32], out[32];
    adc_read_block(in, 32);
    for (int i = 0; i < 32; i++)
      out[i] = iir(&b, iir(&a, in[i], 700, -900, 600, 300), 500, 400, 200, 350);
    dac_write_block(out, 32);
  }
}
