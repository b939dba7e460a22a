// A recursive callee stays a call. Its complaint, its lazy set-up and its exit are cold paths, at
// which the task bails out: never, in the first, a middle or the last frame, or in every one.
//
// RUN: %same %s --args='-1 -1'
// RUN: %same %s --args='0 -1'
// RUN: %same %s --args='150 -1'
// RUN: %same %s --args='299 -1'
// RUN: %same %s --args='-2 -1'
// RUN: %same %s --args='100 200'
// RUN: env KPN_OPTIONS=--cores=2 %same %s --args='150 -1'
// RUN: %kpn cc -O2 --force -Rpass=kpn -c %s -o %t.o 2>&1 | FileCheck %s
// CHECK: parallelised this loop {{.*}} rare paths in its callees

#include "../Inputs/work.h"

enum { FRAMES = 300, N = 64, ODD = 1, FATAL = 2 };

static unsigned *salt, complaints;

static unsigned fold(unsigned *words, int count, int trouble) {
  if (!salt) {
    salt = calloc(N + 1, sizeof *salt);
    fill(salt, N + 1);
  }
  if (count > 1)
    return fold(words, count / 2, 0) ^ mix(fold(words + count / 2, count / 2, trouble));
  words[0] = churn(words[0]) + salt[1];
  if (trouble == FATAL)
    exit(3);
  if (trouble == ODD)
    fprintf(stderr, "odd frame after %u\n", complaints++);
  return words[0];
}

int main(int argc, char **argv) {
  int odd = atoi(argv[1]), fatal = atoi(argv[2]);
  unsigned seed = 1;
  for (int f = 0; f < FRAMES; f++) { // RUNS
    unsigned words[N];
    for (int i = 0; i < N; i++)
      words[i] = seed = churn(seed);
    int trouble = f == fatal ? FATAL : f == odd || (odd == -2 && f > 20);
    printf("%x\n", fold(words, N, trouble));
  }
}
