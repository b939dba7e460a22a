// The stack that docs/guarantees.md names is enough for the gate and the runtime.
//
// RUN: %same %s --args=12288
//
// The deepest path reads the CPU quota, which KPN_WORKERS skips.
// RUN: %cc %s -o %t && %t 12288 > %t.expected
// RUN: env KPN_OPTIONS=--force %kpn-cc %s -o %t && %t 12288 | cmp - %t.expected
// RUN: env KPN_OPTIONS=--cores=2 %kpn-cc %s -o %t && %t 12288 | cmp - %t.expected

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

static unsigned work(unsigned x) {
  for (int k = 0; k < 2000; k++)
    x = (x ^ x >> 13) * 2654435761u + k;
  return x;
}

static ucontext_t outside, inside;
static unsigned out[20000];

static void body(void) {
  for (int i = 0; i < 20000; i++) // GAINS
    out[i] = work(i);
}

int main(int argc, char **argv) {
  size_t bytes = argc > 1 ? atoi(argv[1]) : 4096;
  char *stack = mmap(0, bytes + 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(stack, 4096, PROT_NONE);
  getcontext(&inside);
  inside.uc_stack = (stack_t){.ss_sp = stack + 4096, .ss_size = bytes};
  inside.uc_link = &outside;
  makecontext(&inside, body, 0);
  swapcontext(&outside, &inside);
  printf("%u\n", out[19999]);
}
