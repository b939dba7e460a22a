// A program may define any name that ISO C leaves free, and the runtime reaches none of them.
//
// DEFINE: %{check} = rm -f %t.stats && env KPN_WORKERS=2 KPN_STATS=%t.stats KPN_TRACE=%t.trace %t < %s > %t.out && cmp %t.out %t.expected
// DEFINE: %{forced} = env KPN_OPTIONS=--force %kpn-cc -std=c11 -w
// RUN: %cc -std=c11 %s -o %t && %t < %s > %t.expected
// RUN: %{forced} %s %S/Inputs/own-names.c -o %t && %{check} && grep workers=2 %t.stats
// RUN: %t < %s | cmp - %t.expected
// RUN: %{forced} -DFUNCTIONS -fno-pie -no-pie -include %S/Inputs/own-names.c %s -o %t && %{check} && grep workers=2 %t.stats
// RUN: %{forced} -static -DBUT_THREADS %s %S/Inputs/own-names.c -o %t && %{check} && grep workers=2 %t.stats
// RUN: %{forced} -fPIC -shared %s -o %t.so && %cc -std=c11 -w -rdynamic %S/Inputs/own-names.c %t.so -o %t
// RUN: %{check} && grep workers=2 %t.stats
// RUN: %kpn cc --force -O2 -flto -std=c11 -w %s %S/Inputs/own-names.c -o %t && %{check} && grep workers=2 %t.stats
// RUN: env KPN_OPTIONS='--force --cores=2' %kpn-cc -std=c11 -w %s %S/Inputs/own-names.c -o %t && %{check} && grep workers=2 %t.stats
//
// A static program that has taken the names of libc's threads runs its networks without helpers.
// RUN: %{forced} -static %s %S/Inputs/own-names.c -o %t && %{check} && grep workers=1 %t.stats

#include <stdio.h>

static unsigned work(unsigned x) {
  for (int k = 0; k < 2000; k++)
    x = (x ^ x >> 13) * 2654435761u + k;
  return x;
}

int main(void) {
  for (int c; (c = getchar()) != EOF;)
    if (printf("%u\n", work(c)) < 0)
      return 1;
}
