// A pointer is encoded and decoded byte by byte. The loop is a recurrence.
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
struct message { unsigned *from; };
static unsigned chain[1001], spare[1001];
static unsigned char box[256], unbox[256], wire[sizeof(struct message)];
static struct message received = {spare};
__attribute__((noinline)) static void map(unsigned char *to, const unsigned char *from, const unsigned char *by, int n) {
  for (int i = 0; i < n; i++) to[i] = by[from[i]];
}
int main(int argc, char **argv) {
  for (int i = 0; i < 256; i++) box[i] = i * 5 + 1, unbox[(i * 5 + 1) & 255] = i;
  struct message sent = {chain};
  for (int i = 0; i < sizeof sent * argc; i++) wire[i] = box[((unsigned char *)&sent)[i]];
  for (int i = 0; i < sizeof sent * argc; i++) ((unsigned char *)&received)[i] = unbox[wire[i]];
  unsigned *from = received.from;
  for (int i = 0; i < 1000; i++) chain[i + 1] = work(from[i] + i); // IDLE
  printf("%u\n", chain[1000]);
}
