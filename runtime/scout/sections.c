/* The way into a section. Every role runs it from the same depth of the stack, so that the copies
 * have their variables where the program has. */
#include "scout.h"

struct process kpn1_scout_process;
uint8_t kpn1_scout_mode;
uint8_t kpn1_scout_known_ways[KPN_MOST_BRANCHES];

INLINE enum way choose_way(struct process *process, struct visit *visit) {
  if (process->role > SCOUT)
    return kpn1_scout_rehearse(visit);
  if (visit->node == NO_NODE)
    return WAY_RUN;
  return process->role == PROGRAM ? kpn1_scout_follow(visit) : kpn1_scout_lead(visit);
}

/* The program opens the same nodes, and so comes to know every way that the scout needs. */
INLINE uint8_t open_mode(const struct process *process, unsigned node) {
  bool skips = process->role == SCOUT || process->role == TRIAL;
  return skips && process->plan->nodes[node].is_above_record ? KPN_MODE_GUESSING : KPN_MODE_OPEN;
}

void kpn1_scout_section(void *frame, const struct kpn_section *section) {
  struct process *process = &kpn1_scout_process;
  unsigned parent = process->at;
  struct visit visit = {
      .section = section,
      .frame = frame,
      .stack = (uintptr_t)__builtin_frame_address(0),
      .node = parent == NO_NODE ? ROOT : child_of(process->plan, parent, section),
  };
  enum way way = choose_way(process, &visit);
  if (way == WAY_SKIP)
    return;
  process->at = visit.node;
  uint8_t outer_mode = kpn1_scout_mode;
  kpn1_scout_mode = way == WAY_OPEN ? open_mode(process, visit.node) : KPN_MODE_CLOSED;
  (process->role == TRACING ? section->tracked : section->run)(frame, section);
  kpn1_scout_mode = outer_mode;
  process->at = parent;
  if (process->role > SCOUT)
    kpn1_scout_rehearsed(&visit);
}
