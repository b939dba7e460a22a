#include "matcher.h"

// Both blocks come from one wrapper. Only `recent` carries anything from block to block.
struct matcher {
  unsigned *links, *recent;
};

unsigned char matcher_order[256];

__attribute__((noinline)) struct matcher *matcher_new(void) {
  struct matcher *matcher = allocate(sizeof *matcher);
  matcher->links = allocate(256 * sizeof(unsigned));
  matcher->recent = allocate(16 * sizeof(unsigned));
  return matcher;
}

// It reads only the links that it has written, which no compiler can tell.
unsigned matcher_score(struct matcher *matcher, unsigned block) {
  unsigned *links = matcher->links, score = block;
  for (unsigned i = 0; i < 128; i++)
    links[matcher_order[i]] = i * block;
  for (unsigned round = 0; round < 4000; round++) {
    unsigned *link = &links[matcher_order[score >> 24]];
    score = *link = (score + *link) * 2654435761u + round;
  }
  return score;
}

unsigned matcher_smooth(struct matcher *matcher, unsigned score) {
  return matcher->recent[score & 15] += score;
}
