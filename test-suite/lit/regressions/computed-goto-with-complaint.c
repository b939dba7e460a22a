// A copy of a callee would jump into the original through its table of labels, so it cannot bail
// out.
//
// RUN: seq 3000 > %t.in
// RUN: %same %s --stdin %t.in

#include "../Inputs/work.h"
static unsigned src[4000], res[4000];
static unsigned vm(unsigned x) {
  static const void *const ops[] = {&&a, &&b, &&c, &&done};
  int n = 0;
#define NEXT goto *ops[++n > 40 ? 3 : (x >> 8) % 3]
  NEXT;
a:
  x = churn(x);
  NEXT;
b:
  x = x * 5 + 1;
  NEXT;
c:
  x ^= x >> 7;
  x += n;
  if (x % 5003 == 0)
    fprintf(stderr, "rare %u\n", x);
  NEXT;
done:
  return x;
}
int main(void) {
  fill(src, 4000);
  for (int i = 0; i < 4000; i++) // REFUSED: cannot be inlined
    res[i] = vm(src[i]);
  show(res, sizeof res);
}
