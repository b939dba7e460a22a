#include "shade.h"
#include <stdio.h>

int main(void) {
  unsigned sum = 0;
  for (unsigned i = 0; i < 40000; i++)
    sum = sum * 31 + shade(i);
  printf("%u\n", sum);
  return 0;
}
