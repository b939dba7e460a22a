// A printed hint leads to the variable and the loop that are meant, or none is printed.
// `make test-remedies` applies them.
//
// RUN: %kpn-cc -g -Rpass-missed=kpn -fno-caret-diagnostics -c %s -o %t.o 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not='give the hint'

#include "../Inputs/scratch.h"

static unsigned w[WORDS], in_macro[WORDS], result[WORDS];

void start(void) { set_up(); }

static void *checked_malloc(size_t bytes) {
  void *block = malloc(bytes);
  if (!block)
    abort();
  return block;
}

void from_a_wrapper(void) {
  unsigned *block = checked_malloc(sizeof w);
  // CHECK: :[[@LINE+1]]:3: {{.*}} give the hint {{.*}} variable = "{{block|use_as_scratch:w}}"
  for (int i = 0; i < ROUNDS; i++)
    use_as_scratch(block, i);
  show(out, sizeof out);
}

static void step(int i) { use_as_scratch(w, i); }

void hidden(void) {
  // CHECK: :[[@LINE+1]]:3: {{.*}} give the hint {{.*}} variable = "::w"
  for (int i = 0; i < ROUNDS; i++)
    step(i);
  unsigned w[WORDS];
  fill(w, WORDS);
  show(w, sizeof w);
}

void namesakes(void) {
  {
    unsigned words[WORDS];
    // CHECK: :[[@LINE+1]]:5: remark: not parallelised
    for (int i = 0; i < ROUNDS; i++)
      use_as_scratch(words, i);
  }
  unsigned words[WORDS];
  fill(words, WORDS);
  show(words, sizeof words);
}

void reassigned(void) {
  unsigned *block = malloc(64);
  fill(block, 16);
  free(block);
  block = malloc(sizeof w);
  // CHECK: :[[@LINE+1]]:3: remark: not parallelised
  for (int i = 0; i < ROUNDS; i++)
    use_as_scratch(block, i);
}

#define TWO_LOOPS                                                                                  \
  for (int k = 0; k < WORDS; k++)                                                                  \
    in_macro[k] = k * unknown(3);                                                                  \
  for (int i = 0; i < ROUNDS; i++)                                                                 \
  use_as_scratch(in_macro, i)

void of_a_macro(void) {
  // CHECK: :[[@LINE+1]]:3: remark: not parallelised
  TWO_LOOPS;
}

static NOINLINE void leaves_a_result(void) {
  // CHECK: :[[@LINE+1]]:3: remark: not parallelised
  for (int i = 0; i < ROUNDS; i++)
    use_as_scratch(result, i);
}

unsigned reads_the_result(void) {
  leaves_a_result();
  return result[17];
}
