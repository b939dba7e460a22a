// An iteration builds a table of lists for itself and frees it. If a node outlives its iteration, the
// lists are state.
//
// RUN: %same %s --tsan

#include "../Inputs/work.h"

enum { UNITS = 300 };

struct node {
  unsigned key, count;
  struct node *next;
};

static unsigned results[UNITS];

#define INSERT(table, x)                                                                           \
  do {                                                                                             \
    struct node *at = table[x % 8];                                                                \
    while (at && at->key != x % 29)                                                                \
      at = at->next;                                                                               \
    if (!at) {                                                                                     \
      at = malloc(sizeof *at);                                                                     \
      *at = (struct node){x % 29, 0, table[x % 8]};                                                \
      table[x % 8] = at;                                                                           \
    }                                                                                              \
    x += ++at->count;                                                                              \
  } while (0)

static NOINLINE void own(int keys) {
  for (int i = 0; i < UNITS; i++) { // GAINS
    struct node *table[8] = {0};
    unsigned x = i;
    for (int k = 0; k < keys; k++) {
      x = slow(x);
      INSERT(table, x);
    }
    for (int k = 0; k < 8; k++)
      for (struct node *at = table[k], *next; at; at = next) {
        x = x * 3 + at->count;
        next = at->next;
        free(at);
      }
    results[i] = x;
  }
}

static NOINLINE void kept(int keys) {
  static struct node *first;
  for (int i = 0; i < UNITS; i++) { // RUNS
    struct node *table[8] = {first};
    unsigned x = i;
    for (int k = 0; k < keys; k++) {
      x = slow(x);
      INSERT(table, x);
    }
    first = table[0];
    results[i] += slow(x);
  }
}

int main(void) {
  own(unknown(30));
  kept(unknown(30));
  show(results, sizeof results);
}
