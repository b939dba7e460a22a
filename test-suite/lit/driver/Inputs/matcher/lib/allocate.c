#include "matcher.h"
#include <stdlib.h>

void *allocate(size_t bytes) {
  void *block = calloc(1, bytes);
  if (!block)
    exit(2);
  return block;
}
