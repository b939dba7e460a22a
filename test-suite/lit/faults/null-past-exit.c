// Past the exit, the lookup gives a null pointer.
//
// RUN: %same %s

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static unsigned work(unsigned x) {
  for (int k = 0; k < 2000; k++)
    x = (x ^ x >> 13) * 2654435761u + k;
  return x;
}
struct entry { unsigned used, value; };
static struct entry table[256];
static unsigned char key[1000];
static struct entry *find(unsigned char k) { return table[k].used ? &table[k] : NULL; }
int main(int argc, char **argv) {
  for (int i = 1; i < 256; i++) table[i] = (struct entry){argc, i * 77};
  for (int i = 0; i <= 500; i++) key[i] = 1 + i % 255;
  unsigned total = 0;
  int i;
  for (i = 0; i < 1000; i++) { // RUNS
    total += 1000 + (work(find(key[i])->value) >> 31);
    if (total > 500900) break;
  }
  printf("%d\n", i);
}
