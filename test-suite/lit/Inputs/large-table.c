// In a file of its own, since `rand` may write any memory in one that calls `initstate`.
#include <stdlib.h>

char *use_large_table(void) {
  static char table[256];
  initstate(5, table, sizeof table);
  return table;
}
