// What libc keeps between calls ends as in the plain build: `strtok`'s place, `signgam` and the seed.
// `qsort` needs a callback that writes nothing.
//
// RUN: %same %s

#include "../Inputs/work.h"

enum { LINES = 300, WORDS = 200 };

static char lines[LINES][40];
static double logs[LINES];

static int compare(const void *a, const void *b) {
  unsigned x = *(const unsigned *)a, y = *(const unsigned *)b;
  return (x > y) - (x < y);
}

static unsigned comparisons;

static int compare_and_hash(const void *a, const void *b) {
  comparisons = mix(comparisons + *(const unsigned *)a);
  return compare(a, b);
}

static UNTOUCHED void make_lines(void) {
  for (int i = 0; i < LINES; i++)
    sprintf(lines[i], "%u,%u,%u", mix(i), mix(~i), i);
}

NOINLINE void tokens(void) {
  for (int i = 0; i < LINES; i++) { // GAINS
    unsigned first = strtoul(strtok(lines[i], ","), NULL, 10);
    unsigned second = strtoul(strtok(NULL, ","), NULL, 10);
    printf("%x\n", slow(slow(slow(slow(first)) + second)));
  }
  puts(strtok(NULL, ","));
}

NOINLINE void gammas(void) {
  for (int i = 0; i < LINES; i++) { // GAINS
    double sum = 0;
    for (int k = 0; k < 100; k++)
      sum += lgamma(-0.25 - i - k);
    logs[i] = sum;
  }
  printf("%d\n", signgam);
  show(logs, sizeof logs);
}

NOINLINE void medians(void) {
  for (int i = 0; i < LINES; i++) { // GAINS
    unsigned words[WORDS];
    for (int k = 0; k < WORDS; k++)
      words[k] = mix(mix(i * WORDS + k));
    qsort(words, WORDS, sizeof *words, compare);
    printf("%x\n", words[WORDS / 2]);
  }
  for (int i = 0; i < LINES; i++) { // REFUSED: the call through a pointer
    unsigned words[WORDS];
    for (int k = 0; k < WORDS; k++)
      words[k] = mix(mix(comparisons + k));
    qsort(words, WORDS, sizeof *words, compare_and_hash);
  }
  printf("%x\n", comparisons);
}

NOINLINE void seeds(void) {
  for (int i = 0; i < LINES; i++) { // GAINS
    srand(i);
    unsigned x = rand();
    for (int k = 0; k < 20; k++)
      x = slow(x);
    printf("%x\n", x);
  }
  printf("%d\n", rand());
}

int main(void) {
  make_lines();
  tokens();
  gammas();
  medians();
  seeds();
}
