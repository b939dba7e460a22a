/* Claims on rows, which lie too far apart for marks. Each batch lists its rows in a ring, and
 * compares them with those of the few batches that may run beside it.
 *
 * Rows tend to ascend, as malloc hands them out. Two lists then seldom reach into each other, so
 * batches keep only their hulls until that happens. */
#include "run.h"

enum { FILTER_BITS = 1 << 14, FILTER_WORD = 64, MOST_STEPS = 1 << 20, MOST_COMPARED = 1 << 14 };

static const struct row NOWHERE = {UINTPTR_MAX, 0};

static bool overlap(struct row a, struct row b) { return a.first <= b.last && b.first <= a.last; }

static struct row_list *list_of(struct claims *claims, uint64_t batch, bool writes) {
  return &claims->lists[batch % CLAIMING_BATCHES][writes];
}

static bool is_empty(const struct row_list *list) { return list->hull.first > list->hull.last; }

static struct row row_at(const struct claims *claims, bool writes, uint64_t number) {
  return claims->rows[writes][number % CLAIMED_ROWS];
}

void kpn1_row_claims_begin_batch(struct claims *claims, uint64_t batch) {
  for (int writes = 0; writes < 2; writes++) {
    uint64_t next = batch ? list_of(claims, batch - 1, writes)->end : 0;
    *list_of(claims, batch, writes) = (struct row_list){next, next, NOWHERE, 0};
  }
}

static uint32_t step_at(const struct claims *claims, bool writes, uint64_t number) {
  return claims->steps[writes][number % CLAIMED_ROWS];
}

kpn_word kpn1_lists_rows(const struct kpn_firing *firing) {
  return ((const struct slot *)firing)->lists_rows;
}

void kpn1_claim_step(struct kpn_firing *firing) {
  struct slot *slot = (struct slot *)firing;
  slot->step += slot->step <= MOST_STEPS;
}

static void add_to_list(const struct slot *slot, struct row_list *list, bool writes,
                        struct row row) {
  struct claims *claims = slot->claims;
  struct row last = row_at(claims, writes, list->end - 1);
  if (list->end > list->start && last.first == row.first && last.last == row.last &&
      step_at(claims, writes, list->end - 1) == slot->step)
    return;
  claims->steps[writes][list->end % CLAIMED_ROWS] = slot->step;
  claims->rows[writes][list->end++ % CLAIMED_ROWS] = row;
  list->slack |= row.last - row.first;
}

void kpn1_claim_row(struct kpn_firing *firing, kpn_word start, kpn_word bytes, kpn_word writes) {
  struct slot *slot = (struct slot *)firing;
  struct row_list *list = list_of(slot->claims, slot->batch, writes);
  /* A pointer that the program never follows may be anything, and its row may wrap round. */
  struct row row = {start, start + bytes - 1};
  if (row.last < row.first)
    row = bytes ? (struct row){0, UINTPTR_MAX} : (struct row){start, start};
  list->hull = (struct row){min(list->hull.first, row.first), max(list->hull.last, row.last)};
  if (slot->lists_rows)
    add_to_list(slot, list, writes, row);
}

/* A row is in at most two stretches, as none is shorter than it. */
static unsigned filter_bit(kpn_word address, int stretch_bits) {
  return ((uint64_t)address >> stretch_bits) * 0x9e3779b97f4a7c15u >> 50;
}
_Static_assert(FILTER_BITS == 1 << (64 - 50), "");

static bool is_listed(const struct claims *claims, const struct row_list *list, bool writes,
                      struct row row) {
  for (uint64_t at = list->start; at < list->end; at++)
    if (overlap(row_at(claims, writes, at), row))
      return true;
  return false;
}

/* A step follows the same step of each earlier batch, and so all before that one. */
static bool meet_in_later_step(const struct claims *claims, const struct row_list *old,
                               bool old_writes, const struct row_list *own, bool writes) {
  if ((old->end - old->start) * (own->end - own->start) > MOST_COMPARED ||
      step_at(claims, old_writes, old->end - 1) > MOST_STEPS ||
      step_at(claims, writes, own->end - 1) > MOST_STEPS)
    return true;
  for (uint64_t at = own->start; at < own->end; at++)
    for (uint64_t other = old->end;
         other-- > old->start && step_at(claims, old_writes, other) > step_at(claims, writes, at);)
      if (overlap(row_at(claims, old_writes, other), row_at(claims, writes, at)))
        return true;
  return false;
}

static bool meet(struct claims *claims, uint64_t old_batch, bool old_writes, uint64_t batch,
                 bool writes) {
  const struct row_list *old = list_of(claims, old_batch, old_writes);
  const struct row_list *own = list_of(claims, batch, writes);
  if (is_empty(old) || is_empty(own) || !overlap(old->hull, own->hull))
    return false;
  claims->have_hulls_met = true;
  if (old->start == old->end || own->start == own->end ||
      list_of(claims, batch, old_writes)->end - old->start > CLAIMED_ROWS ||
      own->end - own->start > CLAIMED_ROWS)
    return true;
  if (step_at(claims, writes, own->start))
    return meet_in_later_step(claims, old, old_writes, own, writes);
  if (own->end - own->start == 1)
    return is_listed(claims, old, old_writes, own->hull);
  if (old->end - old->start == 1)
    return is_listed(claims, own, writes, old->hull);
  uint64_t slack = old->slack | own->slack, filter[FILTER_BITS / FILTER_WORD] = {0};
  int bits = slack ? min(64 - __builtin_clzll(slack), 63) : 0;
  for (uint64_t at = old->start; at < old->end; at++) {
    struct row row = row_at(claims, old_writes, at);
    for (int end = 0; end <= (bits > 0) && overlap(row, own->hull); end++) {
      unsigned bit = filter_bit(end ? row.last : row.first, bits);
      filter[bit / FILTER_WORD] |= UINT64_C(1) << bit % FILTER_WORD;
    }
  }
  for (uint64_t at = own->start; at < own->end; at++) {
    struct row row = row_at(claims, writes, at);
    bool may_meet = false;
    for (int end = 0; end <= (bits > 0) && overlap(row, old->hull); end++) {
      unsigned bit = filter_bit(end ? row.last : row.first, bits);
      may_meet |= filter[bit / FILTER_WORD] >> bit % FILTER_WORD & 1;
    }
    if (may_meet && is_listed(claims, old, old_writes, row))
      return true;
  }
  return false;
}

uint64_t kpn1_row_claims_distance(struct claims *claims, uint64_t batch, unsigned workers) {
  const struct row_list *lists = list_of(claims, batch, false);
  if (is_empty(&lists[0]) && is_empty(&lists[1]))
    return UINT64_MAX;
  /* A batch always waits for those that are further back. */
  uint64_t furthest = min(workers, CLAIMING_BATCHES - 1), back = 1;
  while (back <= min(furthest, batch) && !meet(claims, batch - back, true, batch, true) &&
         !meet(claims, batch - back, true, batch, false) &&
         !meet(claims, batch - back, false, batch, true))
    back++;
  return back > batch ? UINT64_MAX : back;
}
