// An inspector cannot follow a computed goto, so the callee's buffer stays state.
//
// RUN: seq 3000 > %t.in
// RUN: %same %s --stdin %t.in

#include "../Inputs/work.h"
static unsigned src[4000], res[4000];
static unsigned vm(unsigned *t, const unsigned char *code, unsigned x) {
  static const void *const ops[] = {&&a, &&b, &&c, &&done};
  t[0] = x;
  int sp = 0;
#define NEXT goto *ops[*code++]
  NEXT;
a:
  t[sp + 1] = churn(t[sp]);
  sp++;
  NEXT;
b:
  t[sp] = t[sp] * 5 + 1;
  NEXT;
c:
  t[sp + 1] += t[sp];
  t[sp] ^= t[sp + 1];
  NEXT;
done:
  return t[sp];
}
static NOINLINE void run(unsigned *t, const unsigned char *code) {
  for (int i = 0; i < 4000; i++) // REFUSED: is written
    res[i] = vm(t, code, src[i]);
  show(res, sizeof res);
}
int main(void) {
  fill(src, 4000);
  unsigned *t = calloc(100, 4);
  unsigned char p[] = {0, 0, 1, 0, 3}, q[] = {0, 0, 2, 1, 3};
  run(t + unknown(0), p);
  run(t + unknown(0), q);
}
