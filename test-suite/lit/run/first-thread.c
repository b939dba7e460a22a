// A short loop starts no thread if libc's locks would then cost the rest of the program more.
//
// RUN: %kpn-cc -Rpass=kpn -DLATER=40000000 %s -o %t 2>&1 | grep 'parallelised this loop'
// RUN: rm -f %t.stats && touch %t.stats && env KPN_WORKERS=2 KPN_STATS=%t.stats %t
// RUN: not grep workers=2 %t.stats
// RUN: %kpn-cc -DLATER=10 %s -o %t && env KPN_WORKERS=2 KPN_STATS=%t.stats %t
// RUN: grep workers=2 %t.stats

#include "../Inputs/work.h"

static unsigned words[50000];

int main(void) {
  for (int i = 0; i < 50000; i++)
    words[i] = churn(i);
  unsigned sum = 0;
  for (int i = 0; i < LATER; i++)
    sum = words[(sum + rand()) % 50000];
  return sum == 1;
}
