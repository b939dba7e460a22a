// `kpn profile` sees each way of reading a buffer after its loop, and names the variable that it means.
//
// DEFINE: %{profile} = %kpn profile --hints-out %t.toml %s
// RUN: %{profile} -DREADER=0 && grep 'variable = "s"' %t.toml
// RUN: for reader in 1 2 3 4; do %{profile} -DREADER=$reader && not grep scratch %t.toml || exit; done
// RUN: %{profile} -DMOVED=0 && grep 'variable = "main:malloc#1"' %t.toml
// RUN: %{profile} -DMOVED=1 && not grep scratch %t.toml
//
// RUN: %{profile} -DHIDDEN && grep 'variable = "::s"' %t.toml
// RUN: %kpn verify --hints %t.toml %s -DHIDDEN < /dev/null | grep 'runs with networks matched'

// A refusal gives a flow that the profile has seen.
// RUN: rm -f %t.profile && %kpn profile --out %t.profile %s -DCARRIED
// RUN: %kpn explain --profile=%t.profile %s -DCARRIED | FileCheck %s

#include "../Inputs/scratch.h"

static struct words {
  unsigned all[WORDS + 1];
} s;

#if READER == 1
NOINLINE unsigned by_value(struct words copy, int k) { return copy.all[k]; }
#elif READER == 4
__attribute__((destructor)) static void at_the_end(void) { printf("%u\n", s.all[17]); }
#endif

static void step(int i) { use_as_scratch(s.all, i); }

int main(int argc, char **argv) {
  set_up();
#if defined MOVED
  unsigned *block = malloc(sizeof s);
  for (int i = 0; i < ROUNDS; i++)
    use_as_scratch(block, i);
  if (MOVED)
    printf("%u\n", ((unsigned *)realloc(block, 1 << 20))[17]);
#elif defined CARRIED
  // CHECK: in the profile, profile-hints.c:[[@LINE+2]] reads what an earlier iteration wrote at profile-hints.c:[[@LINE+2]]
  for (int i = 0; i < ROUNDS; i++)
    s.all[order[i] % 4] = slow(slow(s.all[order[i] % 4] + i));
  show(&s, sizeof s);
#else
  for (int i = 0; i < ROUNDS; i++)
    step(i);
#endif
  show(out, sizeof out);
#if READER == 1
  printf("%u\n", by_value(s, argc + 9));
#elif READER == 2
  printf("%u\n", __atomic_fetch_add(&s.all[argc + 9], 1, __ATOMIC_RELAXED));
#elif READER == 3
  printf("%d\n", *strndup((char *)s.all + 40 * argc, 8));
#elif defined HIDDEN
  unsigned s[WORDS];
  fill(s, WORDS);
  show(s, sizeof s);
#endif
}
