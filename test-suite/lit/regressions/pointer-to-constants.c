// A pointer that leads only to constants still changes from one iteration to the next, so a branch
// on it is not steady.
//
// RUN: seq 3000 > %t.in
// RUN: %same %s --stdin %t.in

#include "../Inputs/work.h"
static const unsigned gains[4] = {3, 5, 7, 9};
struct opt {
  const unsigned *gain;
};
static struct opt opt;
static void tr(unsigned *out, const unsigned *in, int n, const struct opt *o) {
  if (n == 1) {
    out[0] = churn(*in);
    if (o->gain)
      out[1] += o->gain[1];
    else
      out[1] = churn(out[0]);
    return;
  }
  int h = n / 2;
  tr(out, in, h, o);
  tr(out + 2 * h, in + h, h, o);
  for (int k = 0; k < n; k++) {
    unsigned a = out[k], b = out[k + n];
    out[k] = a + b;
    out[k + n] = a - b * 3;
  }
}
int main(void) {
  int n = unknown(64);
  unsigned *in = malloc(n * 4), *out = calloc(n, 8);
  int c = 0;
  while (fread(in, n * 4, 1, stdin) == 1) { // REFUSED: is written
    struct opt o = {++c % 50 == 49 ? gains : 0};
    tr(out, in, n, &o);
    fwrite(out, 8, n, stdout);
  }
}
