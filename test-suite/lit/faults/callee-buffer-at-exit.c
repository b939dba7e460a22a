// A rare call reads a local buffer of a callee that is inlined into the region.
//
// RUN: %same %s

#include <stdarg.h>
#include <stdio.h>

static unsigned work(unsigned x) {
  for (int k = 0; k < 2000; k++)
    x = (x ^ x >> 13) * 2654435761u + k;
  return x;
}

static void note(const char *format, ...) {
  va_list rest;
  va_start(rest, format);
  vfprintf(stderr, format, rest);
  va_end(rest);
}

__attribute__((noinline)) static unsigned frame(int i) {
  char name[33];
  for (int k = 0; k < 32; k++)
    name[k] = 'a' + i * k % 26;
  name[32] = 0;
  unsigned s = 0;
  for (int k = 0; k < 32; k++)
    s = s * 31 + name[(s + k) & 31];
  s = work(s);
  if (i % 5000 == 4999)
    note("done %s\n", name);
  return s;
}

int main(void) {
  for (int i = 0; i < 20000; i++) // RUNS
    printf("%u\n", frame(i));
}
