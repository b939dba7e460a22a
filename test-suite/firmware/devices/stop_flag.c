/* The source raises a flag that ends the loop. All that was read still reaches the sink. */
#include "dsp.h"
extern volatile int stop;
int adc_read_until_stopped(void);
static iir_t a, b;
int main(void) {
  while (!stop)
    dac_write(iir(&b, iir(&a, adc_read_until_stopped(), 700, -900, 600, 300), 500, 400, 200, 350));
  finish();
}
