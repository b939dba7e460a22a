// A replayed section leaves errno and the floating-point flags as running it would.
// RUN: %same %s
#include "Inputs/stages.h"
#include <fenv.h>

static NOINLINE void measure(double *out, int frame) {
  for (int k = 0; k < WORDS; k++)
    out[k] = churn(frame + k);
  out[1] = log(frame % 3 ? out[1] : 0);
  out[2] = sqrt(frame % 5 ? out[2] : -out[2]) > 0;
  out[3] *= frame % 7 ? 1 : 1e305;
}

int main(void) {
  double out[WORDS];
  for (int frame = 0, frames = unknown(FRAMES); frame < frames; frame++) { // REPLAYS
    if (frame % 2)
      errno = frame % 4 == 1 ? 0 : EINTR, feclearexcept(FE_ALL_EXCEPT);
    measure(out, frame);
    int error = errno, flags = fetestexcept(FE_ALL_EXCEPT);
    printf("%d %x %g %g %g\n", error, flags, out[1], out[2], out[3]);
  }
}
