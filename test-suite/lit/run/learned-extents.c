// Delay lines from one arena have no size that the compiler can see. The guard assumes an end for
// each, tasks test it, and it grows. A line that reaches into its neighbour fails every time.
//
// RUN: %same %s --args='200 -1'
// RUN: %same %s --args='9000 -1'
// RUN: %same %s --args='200 0'
// RUN: %same %s --args='200 150'
// RUN: %same %s --args='200 299'
// RUN: %same %s --args='200 -2'
// RUN: %kpn cc -O2 -Rpass=kpn -c %s -o %t.o 2>&1 | FileCheck %s
// CHECK: parallelised this loop {{.*}} the sizes of some buffers are learned

#include "../Inputs/work.h"

enum { FRAMES = 300, FRAME = 64 };
struct echo {
  unsigned *line, length, at;
};

static inline unsigned echo(struct echo *e, unsigned x, unsigned reach) {
  for (int i = 0; i < FRAME; i++) {
    e->at = e->at + 1 < e->length ? e->at + 1 : 0;
    x = e->line[e->at] = mix(mix(x) + e->line[e->at + reach]);
  }
  return x;
}

// Frame `stray` reads on into the second line. With -2 that is every frame but the first hundred.
NOINLINE void reverberate(struct echo *restrict near, struct echo *restrict far, int stray) {
  for (int f = 0; f < FRAMES; f++) { // GAINS
    unsigned reach = f == stray || (stray == -2 && f >= 100) ? near->length : 0;
    printf("%x\n", echo(far, echo(near, f, reach), 0));
  }
}

int main(int argc, char **argv) {
  unsigned length = atoi(argv[1]), *arena = calloc(2 * length, sizeof *arena);
  struct echo near = {arena, length}, far = {arena + length, length};
  reverberate(&near, &far, atoi(argv[2]));
  show(arena, 2 * length * sizeof *arena);
}
