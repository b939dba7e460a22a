// Arrays that only seem dead, that start with other bytes than zeros, whose addresses are kept or that
// two threads could use at once, stay in the program.
//
// RUN: env KPN_OPTIONS=--cores=2 %same %s
// RUN: %kpn cc -O2 --cores=2 --force -Rpass=kpn -c %s -o %t.o 2>&1 | not grep 'leave the program'

#include "../Inputs/work.h"

enum { N = 3000 };

static unsigned stale[N + 1], looked_at[N], preset[N] = {5}, written_before[N], sum;

NOINLINE static void reads_the_last_call(void) {
  for (int i = 0; i < N; i++) { // RUNS
    sum = sum * 31 + slow(stale[i + 1]);
    stale[i] = mix(i + sum);
  }
}

NOINLINE static void is_read_later(void) {
  for (int i = 1; i < N; i++) { // RUNS
    looked_at[i] = slow(i);
    sum = slow(sum + looked_at[i - 1]);
  }
}

NOINLINE static void starts_otherwise(void) {
  for (int i = 1; i < N; i++) { // RUNS
    preset[i] = slow(i);
    sum = slow(sum + preset[i - 1] + preset[i - i % 2]);
  }
}

NOINLINE static void is_written_elsewhere(void) {
  written_before[0] = sum;
  for (int i = 1; i < N; i++) { // RUNS
    written_before[i] = slow(i);
    sum = slow(sum + written_before[i - 1] + written_before[i - i % 2]);
  }
}

static unsigned pointed_into[N], halves[2 * N];

NOINLINE static unsigned *keeps_an_address(void) {
  unsigned *last = pointed_into;
  for (int i = 1; i < N; i++) { // RUNS
    pointed_into[i] = slow(i);
    sum = slow(sum + pointed_into[i - 1]);
    last = sum % 8 ? last : &pointed_into[i];
  }
  return last;
}

NOINLINE unsigned takes_one_half(int half) {
  unsigned own = 0;
  for (int i = 0; i < N; i++) { // RUNS
    unsigned *at = &halves[(half & 1) * N + i];
    *at = slow(i);
    own = slow(own + ((unsigned char *)at)[own % 4]);
  }
  return own;
}

int main(int argc, char **argv) {
  for (volatile int call = 0; call < 2; call++) {
    reads_the_last_call();
    is_read_later();
    starts_otherwise();
    is_written_elsewhere();
    *keeps_an_address() = 0;
    sum += takes_one_half(call);
    printf("%x %x\n", sum, looked_at[argc + 40]);
  }
}
