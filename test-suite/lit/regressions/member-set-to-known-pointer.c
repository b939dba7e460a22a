// Each frame points a member at a buffer that the loop also reads directly. The two are one object.
//
// RUN: %same %s

#include "../Inputs/work.h"

struct writer {
  unsigned *to;
  unsigned count;
};

static NOINLINE void put(struct writer *writer, unsigned x) {
  writer->to[writer->count++ % 16] = x;
}

NOINLINE void encode(struct writer *writer, unsigned *buffer) {
  for (int f = 0; f < 300; f++) { // RUNS
    unsigned x = slow(f);
    writer->to = buffer;
    put(writer, x);
    printf("%x\n", buffer[x % 16]);
  }
}

UNTOUCHED int main(void) { encode(&(struct writer){0}, calloc(16, sizeof(unsigned))); }
