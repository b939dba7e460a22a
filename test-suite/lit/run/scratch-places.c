// Scratch on the stack, in a global, in a field and on the heap. The last copy stays readable.
//
// RUN: %same %s --tsan

#include "../Inputs/work.h"

enum { SIZE = 32 };
struct context {
  unsigned key, scratch[SIZE], total;
};
unsigned global[SIZE], out[200];

static inline unsigned shuffle(unsigned *scratch, unsigned x) {
  for (int k = 0; k < SIZE; k++)
    scratch[k] = slow(x + k);
  return scratch[scratch[0] % SIZE];
}

NOINLINE void in_field(struct context *context, int n) {
  for (int i = 0; i < n; i++) // GAINS
    context->total += shuffle(context->scratch, context->key + i);
}

int main(void) {
  int n = unknown(200);
  unsigned stack[SIZE], *heap = calloc(SIZE, sizeof *heap);
  struct context context = {.key = unknown(7)};
  for (int i = 0; i < n; i++) // GAINS
    out[i] = shuffle(stack, i);
  for (int i = 0; i < n; i++) // GAINS
    out[i] = shuffle(global, out[i]);
  for (int i = 0; i < n; i++) // GAINS
    out[i] = shuffle(heap, out[i]);
  in_field(&context, n);
  show(out, sizeof out);
  show(global, sizeof global);
  show(heap, SIZE * sizeof *heap);
  show(&context, sizeof context);
}
