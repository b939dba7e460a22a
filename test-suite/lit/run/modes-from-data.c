// A decoder takes a size and a buffer from each frame's header. They count as unchanged, whether
// they change never, in the first, a middle or the last frame, or in every one.
//
// RUN: %same %s --args=-1
// RUN: %same %s --args=0
// RUN: %same %s --args=150
// RUN: %same %s --args=299
// RUN: %same %s --args=-2
// RUN: %kpn-cc -gline-tables-only -Rpass=kpn -c %s -o %t.o 2>&1 | FileCheck %s

#include "../Inputs/work.h"

enum { FRAMES = 300 };

static const int sizes[] = {24, 40, 17, 64};
static unsigned char headers[FRAMES];

struct decoder {
  int size;
  unsigned *work, *buffers[2];
};

static void parse(struct decoder *d, unsigned header) {
  d->size = sizes[header & 3];
  d->work = d->buffers[header >> 2 & 1];
}

static unsigned synthesise(struct decoder *d, unsigned seed) {
  for (int i = 0; i < d->size; i++)
    d->work[i] = seed + i;
  for (int i = 1; i < d->size; i++)
    d->work[i] = churn(d->work[i] + d->work[i - 1]);
  return d->work[d->size - 1];
}

NOINLINE void decode(struct decoder *d) {
  // CHECK: [[#@LINE+1]]:3: remark: parallelised {{.*}} an iteration that changes a size or a mode runs sequentially
  for (int f = 0; f < FRAMES; f++) { // GAINS
    parse(d, headers[f]);
    printf("%x\n", synthesise(d, f));
  }
}

static UNTOUCHED void make_headers(int change) {
  for (int f = 0; f < FRAMES; f++)
    headers[f] = change == -2 && f > 20 ? f : change >= 0 && f >= change ? 5 : 2;
}

int main(int argc, char **argv) {
  struct decoder d = {17, NULL, {calloc(unknown(64), 4), calloc(unknown(64), 4)}};
  d.work = d.buffers[0];
  make_headers(atoi(argv[1]));
  decode(&d);
  printf("%d %x %x\n", d.size, d.buffers[0][3], d.buffers[1][39]);
}
