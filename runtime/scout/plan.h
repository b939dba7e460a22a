/* The tree of sections as the loop runs them, and what the scout does at each node. */
#ifndef KPN_SCOUT_PLAN_H
#define KPN_SCOUT_PLAN_H

#include "abi.h"

enum { MOST_NODES = 2048, MOST_GUESSED_BYTES = 1 << 16, ROOT = 0, NO_NODE = UINT16_MAX };

enum way {
  WAY_RUN,  /* with all that is in it */
  WAY_OPEN, /* its own code, and each child in its own way */
  WAY_SKIP, /* not at all */
};

/* Why a loop has no scout. docs/scout.md explains them to users. */
enum obstacle {
  NO_COPY,
  NO_CORE,
  NO_REHEARSAL,
  NO_GAIN,
  NO_STABLE_PLAN,
  FEW_REPLAYS,
  NO_SPEED_UP,
  OBSTACLES,
};

/* A section, with the chain of those around it. Links lead to higher numbers, or are 0. */
struct node {
  const struct kpn_section *section;
  uint16_t parent, first_child, next_sibling;
  uint8_t way; /* of the scout, when it makes no record */
  bool is_recorded, is_above_record;
  uint32_t lead;     /* the positions that the scout must be ahead by, to spend time on a record */
  uint32_t saved_ns; /* by one replay */
  uint32_t guess;    /* where in `guesses` its outputs are, for when it is skipped */
};

struct plan {
  uint32_t node_count;
  uint32_t most_lead;
  uint32_t stride; /* the positions after which each side tells the other where it is */
  uint32_t ring_lines;
  uint32_t saved_ns;     /* for each unit, by estimate; 0 if there is no plan */
  uint32_t share_left;   /* of a unit's time, in 1024ths, by the same estimate */
  uint32_t positions_ms; /* that pass in a millisecond */
  uint32_t obstacle;     /* if there is none */
  uint8_t known_ways[KPN_MOST_BRANCHES];
  struct node nodes[MOST_NODES];
  char guesses[MOST_GUESSED_BYTES];
};

static inline unsigned child_of(const struct plan *plan, unsigned parent,
                                const struct kpn_section *section) {
  for (unsigned at = plan->nodes[parent].first_child; at; at = plan->nodes[at].next_sibling)
    if (plan->nodes[at].section == section)
      return at;
  return NO_NODE;
}

#endif
