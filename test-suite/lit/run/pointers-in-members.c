// A member that the loop points at a buffer is assumed to lead there, and is translated where the
// buffer has moved. It leads elsewhere never, in the first, a middle or the last frame, or in many.
//
// RUN: %same %s --args=-1
// RUN: %same %s --args=0
// RUN: %same %s --args=150
// RUN: %same %s --args=299
// RUN: %same %s --args=-2
// RUN: %kpn cc -O2 -Rpass=kpn -c %s -o %t.o 2>&1 | FileCheck %s
// CHECK: parallelised this loop {{.*}} are tested as it runs

#include "../Inputs/work.h"

enum { FRAMES = 300, N = 32 };

struct coder {
  int channels;
  unsigned *row[2], first, second, spectrum[2][N], spare[N];
};

static NOINLINE void analyse(struct coder *c, int shift) {
  for (int channel = 0; channel < c->channels; channel++) {
    for (int i = 0; i < N; i++)
      c->spectrum[channel][i] = c->first = churn(c->first);
    c->row[channel] = c->spectrum[channel] + shift;
  }
}

static NOINLINE void quantise(struct coder *c) {
  for (int channel = 0; channel < c->channels; channel++)
    for (int i = 0; i < N; i++)
      c->second = churn(c->second + c->row[channel][i]);
}

int main(int argc, char **argv) {
  static struct coder coder;
  int stray = atoi(argv[1]);
  coder.channels = unknown(2);
  fill(coder.spare, N);
  for (int f = 0; f < FRAMES; f++) { // GAINS
    analyse(&coder, f == stray || (stray == -2 && f > 20));
    quantise(&coder);
  }
  printf("%x %x\n", coder.first, coder.second);
}
