// Two stages of a codec: one that any process could run ahead, and one with state.
#include "../../Inputs/work.h"
#include <unistd.h>

enum { FRAMES = 60, WORDS = 96 };

static pid_t program;
__attribute__((constructor)) static void note_program(void) { program = getpid(); }

// What happens only where this holds is something that no scout can foresee.
static inline int is_program(void) { return getpid() == program; }

static NOINLINE void transform(unsigned *out, unsigned seed) {
  for (int k = 0; k < WORDS; k++)
    out[k] = churn(seed + k);
}

static NOINLINE unsigned code(const unsigned *in) {
  static unsigned state;
  for (int k = 0; k < WORDS; k++)
    state = state * 31 + in[k];
  return state;
}
