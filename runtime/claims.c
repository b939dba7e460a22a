/* Overlapping windows: which earlier batch a batch has to wait for, by the locations that both use.
 *
 * Each location has marks that name the last batches to write and read it. Locations share marks
 * modulo the table's size, and the table is never cleared. Either can only add a needless wait,
 * because a claim always leaves its own mark. Rows lie too far apart for that, and have marks by
 * their addresses. */
#include "run.h"

static uint32_t nearer(uint32_t distance, uint32_t mark, uint32_t own) {
  return mark != own && own - mark < distance ? own - mark : distance;
}

void kpn1_claims_begin_batch(const struct run *run, struct slot *slot) {
  slot->claims = run->claims;
  /* A batch takes more than a nanosecond, so the marks of earlier runs look old. */
  slot->claim_mark = run->started_at + slot->batch;
  slot->claim_distance = UINT32_MAX;
}

static uint32_t nearest_conflict(uint32_t distance, const struct claim_marks *marks, uint32_t own,
                                 bool writes) {
  distance = nearer(distance, marks->written, own);
  return writes ? nearer(distance, marks->read == own ? marks->read_before : marks->read, own)
                : distance;
}

static void leave_mark(struct claim_marks *marks, uint32_t own, bool writes) {
  if (writes) {
    marks->written = own;
  } else if (marks->read != own) {
    marks->read_before = marks->read;
    marks->read = own;
  }
}

void kpn1_claim(struct kpn_firing *firing, kpn_word first, kpn_word last, kpn_word writes) {
  struct slot *slot = (struct slot *)firing;
  uint32_t own = slot->claim_mark, distance = slot->claim_distance;
  for (kpn_word location = first; location < last + 1; location++) {
    struct claim_marks *marks = &slot->claims->locations[location % CLAIM_LOCATIONS];
    distance = nearest_conflict(distance, marks, own, writes);
    leave_mark(marks, own, writes);
  }
  slot->claim_distance = distance;
}

static struct claim_set *set_of(struct claims *claims, uint64_t stretch) {
  return &claims->sets[stretch * 0x9e3779b97f4a7c15u >> (64 - CLAIM_SET_BITS)];
}

/* In batches. */
static uint32_t age(const struct claim_marks *marks, uint32_t own) {
  return min(own - marks->written, own - marks->read);
}

/* The marks of a row. If it has none yet, it takes those of the oldest in its set. */
static struct claim_marks *marks_of(struct slot *slot, struct claim_set *set, uint64_t start) {
  uint32_t own = slot->claim_mark;
  int oldest = 0;
  for (int way = 0; way < CLAIM_WAYS; way++) {
    if (set->starts[way] == start)
      return &set->marks[way];
    if (age(&set->marks[way], own) > age(&set->marks[oldest], own))
      oldest = way;
  }
  struct claim_marks *marks = &set->marks[oldest];
  slot->claim_distance = nearest_conflict(slot->claim_distance, marks, own, true);
  set->evicted = own - min(own - set->evicted, age(marks, own));
  set->starts[oldest] = start;
  return marks;
}

/* Addresses fall into stretches that are no shorter than a row, so only rows that start in the same
 * stretch or a neighbouring one can overlap. */
void kpn1_claim_row(struct kpn_firing *firing, kpn_word start, kpn_word bytes, kpn_word writes) {
  struct slot *slot = (struct slot *)firing;
  uint32_t own = slot->claim_mark, distance = slot->claim_distance;
  uint64_t slack = bytes ? bytes - 1 : 0;
  int shift = slack ? 64 - __builtin_clzll(slack) : 0;
  uint64_t first = (start - min(start, slack)) >> shift, last = (start + slack) >> shift;
  for (uint64_t stretch = first; stretch - first <= min(last - first, 2); stretch++) {
    const struct claim_set *set = set_of(slot->claims, stretch);
    distance = nearer(distance, set->evicted, own);
    for (int way = 0; way < CLAIM_WAYS; way++)
      if (set->starts[way] - start + slack <= 2 * slack)
        distance = nearest_conflict(distance, &set->marks[way], own, writes);
  }
  slot->claim_distance = distance;
  leave_mark(marks_of(slot, set_of(slot->claims, (uint64_t)start >> shift), start), own, writes);
}
