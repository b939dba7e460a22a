// Workers take the caller's rounding mode, and hand back the flags that they raise.
//
// RUN: %same %s --target=aarch64-linux-gnu
// RUN: %same %s --target=arm-linux-gnueabihf
// RUN: %same %s --target=riscv64-linux-gnu

#include "../Inputs/work.h"
#include <fenv.h>

enum { N = 2000 };
double out[N];

static NOINLINE void divide(int n, int zero_at) {
  for (int i = 0; i < n; i++) // RUNS
    out[i] = (slow(i) | 1) / (double)(i - zero_at);
}

int main(void) {
  static const int modes[] = {FE_TONEAREST, FE_UPWARD, FE_TOWARDZERO};
  for (int k = 0; k < unknown(3); k++) {
    fesetround(modes[k]);
    feclearexcept(FE_ALL_EXCEPT);
    divide(unknown(N), unknown(k == 1 ? N / 2 : -1));
    printf("%x %d ", fetestexcept(FE_ALL_EXCEPT), fegetround() == modes[k]);
    show(out, sizeof out);
  }
}
