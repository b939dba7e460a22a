/* The macro names two drivers whose bodies are here, and puts the sink on the last core. */
#include "dsp.h"
#include <kpn.h>
static iir_t a, b;
static int next_sample(void) { return adc_read() >> 1; }
static void play(int sample) { dac_write(sample + 1); }
int main(void) {
  KPN_DEVICE("adc", "next_sample(), core = 1");
  KPN_DEVICE("dac", "play(), core = 3");
  for (;;)
    play(iir(&b, iir(&a, next_sample(), 700, -900, 600, 300), 500, 400, 200, 350));
}
