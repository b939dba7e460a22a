// A list that the loop only reads, walked by each iteration or by the loop itself.
//
// RUN: %same %s

#include "../Inputs/work.h"

struct node {
  struct node *next;
  unsigned value;
};
unsigned out[200];

static UNTOUCHED struct node *list(int length) {
  struct node *head = NULL;
  while (length--) {
    struct node *node = malloc(sizeof *node);
    *node = (struct node){head, mix(length)};
    head = node;
  }
  return head;
}

int main(void) {
  const struct node *head = list(200);
  for (int i = 0, n = unknown(200); i < n; i++) { // GAINS
    unsigned x = i;
    for (const struct node *node = head; node; node = node->next)
      x = mix(x + node->value);
    out[i] = x;
  }
  show(out, sizeof out);
  for (const struct node *node = head; node; node = node->next) // GAINS
    printf("%x\n", slow(node->value));
}
