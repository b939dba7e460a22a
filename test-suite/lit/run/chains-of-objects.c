// Each block goes through a chain of effects with state of their own, and follows the block before
// from one to the next. The argument puts an effect into the chain a second time.
//
// RUN: %same %s --args=0 --tsan
// RUN: %same %s --args=4

#include "../Inputs/work.h"

enum { BLOCKS = 300, SAMPLES = 256, EFFECTS = 5 };

struct effect {
  void (*run)(struct effect *, unsigned *);
  unsigned state;
  struct effect *next;
};

static void drive(struct effect *effect, unsigned *block) {
  for (int i = 0; i < SAMPLES; i++)
    block[i] = effect->state = churn(block[i] + effect->state);
}

static void fold(struct effect *effect, unsigned *block) {
  for (int i = 0; i < SAMPLES; i++)
    block[i] ^= effect->state = churn(effect->state ^ block[i]);
}

static NOINLINE struct effect *make(int kind, struct effect *next) {
  struct effect *effect = malloc(sizeof *effect);
  *effect = (struct effect){kind % 2 ? fold : drive, kind, next};
  return effect;
}

static NOINLINE void from_table(struct effect **chain, int count) {
  unsigned sum = 0;
  for (int n = 0; n < BLOCKS; n++) { // GAINS: from object to object
    unsigned block[SAMPLES];
    for (int i = 0; i < SAMPLES; i++)
      block[i] = n + i;
    for (int e = 0; e < count; e++)
      chain[e]->run(chain[e], block);
    sum = sum * 3 + block[SAMPLES - 1];
  }
  printf("%u\n", sum);
}

static NOINLINE void from_list(struct effect *first) {
  unsigned sum = 0;
  for (int n = 0; n < BLOCKS; n++) { // GAINS: from object to object
    unsigned block[SAMPLES];
    for (int i = 0; i < SAMPLES; i++)
      block[i] = n * i;
    for (struct effect *effect = first; effect; effect = effect->next)
      effect->run(effect, block);
    sum = sum * 3 + block[SAMPLES - 1];
  }
  printf("%u\n", sum);
}

// An effect also changes the one before it, a step after that was first used.
static NOINLINE void with_feedback(struct effect **chain, int count) {
  unsigned sum = 0;
  for (int n = 0; n < BLOCKS; n++) { // RUNS
    unsigned block[SAMPLES];
    for (int i = 0; i < SAMPLES; i++)
      block[i] = n - i;
    struct effect *before = chain[0];
    for (int e = 1; e < count; before = chain[e++]) {
      fold(chain[e], block);
      before->state += block[7];
    }
    sum = sum * 3 + block[SAMPLES - 1];
  }
  printf("%u\n", sum);
}

int main(int argc, char **argv) {
  int count = unknown(EFFECTS);
  struct effect **chain = malloc(count * sizeof *chain), *first = NULL;
  for (int e = 0; e < count; e++)
    chain[e] = first = make(e, first);
  chain[atoi(argv[1])] = chain[0];
  from_table(chain, count);
  from_list(first);
  with_feedback(chain, count);
}
