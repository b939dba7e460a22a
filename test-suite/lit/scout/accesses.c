// Every kind of access in a recorded section is seen: each frame changes one byte that one of them
// reads, and the stores leave the bytes between them alone.
// RUN: %same %s
// RUN: %same %s --flags='-O3 -march=native -ffp-contract=off'
// RUN: %same %s --flags='-Os -g -fstack-protector-all -fno-omit-frame-pointer'
#include "Inputs/stages.h"
#include <stdarg.h>

struct __attribute__((packed)) odd {
  char first;
  uint64_t wide;
  unsigned low : 5, high : 19;
};
struct large {
  unsigned words[9];
};

static struct inputs {
  _Alignas(64) char padding[59];
  struct odd odd; // across two cache lines
  struct large large;
  short vector[40];
  char copied[70];
} in;
static _Thread_local unsigned char own[4];
static unsigned char sparse[300];

static NOINLINE unsigned by_value(struct large large) {
  large.words[0] += large.words[8];
  return large.words[large.words[0] % 9] + large.words[0];
}

static NOINLINE unsigned variadic(int count, ...) {
  va_list list;
  va_start(list, count);
  unsigned sum = 0;
  while (count--)
    sum = mix(sum + *va_arg(list, unsigned char *));
  va_end(list);
  return sum;
}

static NOINLINE unsigned fold(const char *bytes, int count) {
  return count ? mix(fold(bytes + 1, count - 1)) + *bytes : 0;
}

static NOINLINE void gather(unsigned *out, int frame) {
  char scratch[70 + frame % 2];
  memcpy(scratch, in.copied, 70);
  unsigned sum = fold(scratch, 70) + by_value(in.large) + in.odd.high + in.odd.low;
  sum += (in.odd.wide >> 32) * 3 + in.odd.wide + variadic(7, own, own, own, own, own + 1, own + 2, own + 3);
  for (int k = 0; k < 40; k++)
    sum += in.vector[k] * (k + 1);
  transform(out, sum + frame);
  for (int k = 0; k < 300; k += 3)
    sparse[k] = out[k % WORDS];
}

static UNTOUCHED void change(int frame) {
  if (!is_program())
    return;
  sparse[frame % 100 * 3 + 1]++;
  if (frame % 6 == 0)
    ((char *)&in)[59 + frame / 6 * 7 % (sizeof in - 59)]++;
  if (frame % 50 == 3)
    own[frame / 50 % 4]++;
}

int main(void) {
  unsigned out[WORDS];
  for (int frame = 0, frames = unknown(200); frame < frames; frame++) { // RECOVERS
    change(frame);
    gather(out, frame);
    printf("%08x\n", code(out));
  }
  show(sparse, sizeof sparse);
}
