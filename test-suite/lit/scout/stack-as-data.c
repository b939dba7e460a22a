// Two stacks have one top. Memory that was deep in the larger is then data beside the smaller, and
// must be tracked again.
// RUN: %same %s
#include "Inputs/stages.h"

enum { ARENA = 1 << 16 };
static _Alignas(64) unsigned arena[ARENA];
static unsigned first[WORDS], *out;
static int depth;
unsigned table[WORDS];

static NOINLINE void stage(unsigned *to, unsigned seed, int words) {
  unsigned scratch[words];
  // A recursive function stays one section, with its variables.
  if (words < 0)
    stage(to, seed, words + 1);
  for (int k = 0; k < WORDS; k++)
    scratch[k] = seed + k;
  const unsigned *from = seed & 1 ? table : scratch;
  for (int k = 0; k < WORDS; k++)
    to[k] = churn(from[k] + seed);
}

static NOINLINE void work(void) {
  for (int frame = 0, frames = unknown(12); frame < frames; frame++) { // REPLAYS
    stage(out, frame, depth);
    printf("%08x\n", code(out));
  }
}

void call_on_stack(void *top, void (*)(void));
__asm__(".text; call_on_stack: push %rbp; mov %rsp, %rbp; mov %rdi, %rsp; call *%rsi; leave; ret");

int main(void) {
  // The pass finds the loop through this call.
  if (unknown(0))
    work();
  for (int round = 0; round < unknown(10); round++) {
    out = round % 2 ? arena + ARENA / 2 : first;
    depth = round % 2 ? WORDS : 40000;
    call_on_stack(arena + ARENA, work);
  }
}
