// Two coroutines run one loop. Their data lies between their stacks, and must stay tracked.
// RUN: %same %s
#include "Inputs/stages.h"
#include <setjmp.h>
#include <ucontext.h>

static struct coroutine {
  unsigned out[WORDS];
  jmp_buf at;
  _Alignas(64) char stack[1 << 16];
} *all[2], *starting;
static jmp_buf home;

static NOINLINE void work(struct coroutine *own) {
  for (int frame = 0, frames = unknown(12); frame < frames; frame++) { // REPLAYS
    transform(own->out, frame);
    printf("%08x\n", code(own->out));
  }
}

static NOINLINE void pass(jmp_buf from, jmp_buf to) {
  if (!_setjmp(from))
    _longjmp(to, 1);
}

static void entry(void) {
  for (struct coroutine *own = starting;; work(own))
    pass(own->at, home);
}

static NOINLINE void start(struct coroutine *coroutine) {
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = (stack_t){.ss_sp = coroutine->stack, .ss_size = sizeof coroutine->stack};
  makecontext(&context, entry, 0);
  starting = coroutine;
  if (!_setjmp(home))
    setcontext(&context);
}

int main(void) {
  for (int k = 0; k < 2; k++)
    start(all[k] = aligned_alloc(64, sizeof *all[k]));
  // The pass finds the loop through this call.
  if (unknown(0))
    work(all[0]);
  for (int round = 0; round < 10; round++)
    pass(home, all[round & 1]->at);
}
