/* Two serial stages, of which the first has a long path that its data seldom take. */
unsigned a, b, length;

__attribute__((noinline)) static unsigned work(unsigned x, int rounds) {
  for (int k = 0; k < (rounds & 1023); k++)
    x = (x ^ x >> 7) * 9 + k;
#ifdef UNBOUNDED
  /* Nobody knows how long this takes. */
  while (x > 1)
    x = x & 1 ? 3 * x + 1 : x / 2;
#endif
  return x + rounds;
}

void run(int count) {
  for (int i = 0; i < count; i++) {
#ifdef OPEN_ENDED
    for (unsigned j = 0; j < length; j++)
#endif
    {
      a = work(a + i, 100);
#ifdef BY_COUNTER
      if (i % 1024 == 0)
#else
      if (__builtin_expect(a % 1024 == 0, 0))
#endif
        a = work(work(work(work(a, 1000), 1000), 1000), 1000);
      b = work(a + b, 100);
    }
  }
}
