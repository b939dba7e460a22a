/* The parts of a guard that learn extents, above all by following the addresses of one unit.
 * They allocate nothing and call no library, as bare metal has them too. */
#include "../abi.h"
#include <stdbool.h>
#include <stddef.h>

enum {
  MOST_STEPS = 1 << 24, /* branches in one walk */
  MOST_WALKS = 32,
  MARK_WORDS = 512, /* for all the scratch of one walk */
  MARKS_IN_A_WORD = 32,
  USUAL_GRAIN = 2, /* log2 of the bytes that one mark stands for */
  WIDEST_GRAIN = 4,
  PROBED_GRAIN = 10, /* no page is smaller */
};

/* Further than this from a root, sums could overflow. */
#define FARTHEST (INTPTR_MAX >> (sizeof(intptr_t) > 4 ? 23 : 2))

/* What is known of a footprint's scratch. This walk has marks for `count` grains from `from`. */
struct marks {
  uint32_t *words;
  intptr_t from;
  kpn_word count, grain;
  intptr_t low, high; /* of its accesses */
  kpn_word edges;     /* their offsets and sizes, ORed */
  kpn_word is_exposed;
};

struct notes {
  struct marks marks;
  kpn_word probed_low, probed_high; /* in probed grains */
};

_Static_assert(sizeof(struct notes) <= sizeof(((struct kpn_footprint *)0)->state),
               "too many notes");

static struct notes *notes_of(struct kpn_footprint *footprint) {
  return (struct notes *)footprint->state;
}

static void mark(struct marks *marks, intptr_t start, intptr_t end, bool fills) {
  marks->edges |= start | end;
  if (start < marks->low)
    marks->low = start;
  if (end > marks->high)
    marks->high = end;
  if (end <= marks->from)
    return;
  kpn_word first = start > marks->from ? (kpn_word)(start - marks->from) >> marks->grain : 0;
  kpn_word last = (kpn_word)(end - marks->from) >> marks->grain;
  for (kpn_word at = first; at < last && at < marks->count; at++) {
    uint32_t *word = &marks->words[at / MARKS_IN_A_WORD], bit = (uint32_t)1 << at % MARKS_IN_A_WORD;
    if (fills)
      *word |= bit;
    else
      marks->is_exposed |= !(*word & bit);
  }
}

static bool can_load(const struct kpn_inspection *inspection, struct notes *notes,
                     const char *address, kpn_word bytes) {
  kpn_word low = (kpn_word)address >> PROBED_GRAIN;
  kpn_word high = (((kpn_word)address + bytes - 1) >> PROBED_GRAIN) + 1;
  if (notes->probed_low <= low && low < high && high <= notes->probed_high)
    return true;
  if (!inspection->readable(address, bytes))
    return false;
  bool adjoins = low <= notes->probed_high && notes->probed_low <= high;
  if (!adjoins || low < notes->probed_low)
    notes->probed_low = low;
  if (!adjoins || high > notes->probed_high)
    notes->probed_high = high;
  return true;
}

kpn_word kpn1_visit(const struct kpn_inspection *inspection, struct kpn_footprint *footprint,
                    const char *address, kpn_word bytes, kpn_word how) {
  if (bytes == 0)
    return true;
  if (!footprint)
    return false;
  intptr_t start = (kpn_word)address - (kpn_word)footprint->root;
  if (footprint->size != KPN_UNKNOWN)
    return bytes <= footprint->size && (kpn_word)start <= footprint->size - bytes;
  if (start < -FARTHEST || start > FARTHEST || bytes > FARTHEST)
    return false;
  intptr_t end = start + (intptr_t)bytes;
  if (start < footprint->low)
    footprint->low = start;
  if (end > footprint->high)
    footprint->high = end;
  struct notes *notes = notes_of(footprint);
  if (start < footprint->scratch_end && end > footprint->scratch_start)
    mark(&notes->marks, start, end, how == KPN_VISIT_FILLS);
  return how != KPN_VISIT_LOADS || can_load(inspection, notes, address, bytes);
}

struct kpn_footprint *kpn1_footprint_at(const struct kpn_inspection *inspection, const char *root) {
  struct kpn_footprint *found = NULL;
  for (kpn_word i = 0; i < inspection->count; i++) {
    if (inspection->footprints[i].root != root)
      continue;
    if (found)
      return NULL;
    found = &inspection->footprints[i];
  }
  return found;
}

static bool has_scratch(const struct kpn_footprint *footprint) {
  return footprint->scratch_start < footprint->scratch_end;
}

enum verdict { WRITTEN_FIRST, EXPOSED, UNDECIDED };

/* The first walk guesses the grain and the place. Later ones move the marks over what it found. */
static enum verdict judge(struct marks *marks, bool is_first) {
  if (marks->low >= marks->high)
    return WRITTEN_FIRST;
  if (is_first && (marks->edges % (1 << USUAL_GRAIN) || marks->low < 0)) {
    for (marks->grain = 0; marks->grain < WIDEST_GRAIN && !(marks->edges >> marks->grain & 1);)
      marks->grain++;
    marks->from = marks->low;
    return UNDECIDED;
  }
  if (marks->is_exposed)
    return EXPOSED;
  intptr_t end = marks->from + (intptr_t)(marks->count << marks->grain);
  if (marks->high <= end)
    return WRITTEN_FIRST;
  marks->from = marks->low > end ? marks->low : end;
  return UNDECIDED;
}

static void begin(struct kpn_inspection *inspection, uint32_t *words) {
  kpn_word sharers = 0;
  for (kpn_word i = 0; i < inspection->count; i++)
    sharers += has_scratch(&inspection->footprints[i]);
  for (kpn_word i = 0; i < inspection->count; i++) {
    struct kpn_footprint *footprint = &inspection->footprints[i];
    struct notes *notes = notes_of(footprint);
    kpn_word share = has_scratch(footprint) ? MARK_WORDS / sharers : 0;
    footprint->low = notes->marks.low = INTPTR_MAX;
    footprint->high = notes->marks.high = INTPTR_MIN;
    notes->probed_low = notes->probed_high = notes->marks.edges = notes->marks.from = 0;
    notes->marks.words = words;
    notes->marks.count = share * MARKS_IN_A_WORD;
    notes->marks.grain = USUAL_GRAIN;
    words += share;
  }
}

kpn_word kpn1_inspect(struct kpn_inspection *inspection) {
  uint32_t words[MARK_WORDS];
  begin(inspection, words);
  for (int walks = 0; walks < MOST_WALKS; walks++) {
    for (int i = 0; i < MARK_WORDS; i++)
      ((volatile uint32_t *)words)[i] = 0; /* or it would become a call of memset */
    for (kpn_word i = 0; i < inspection->count; i++)
      notes_of(&inspection->footprints[i])->marks.is_exposed = false;
    inspection->steps = MOST_STEPS;
    if (!inspection->walk(inspection, inspection->frame))
      return false;
    bool is_decided = true;
    for (kpn_word i = 0; i < inspection->count; i++) {
      struct kpn_footprint *footprint = &inspection->footprints[i];
      if (footprint->low >= footprint->high)
        footprint->low = footprint->high = 0;
      enum verdict verdict = judge(&notes_of(footprint)->marks, walks == 0);
      if (verdict == EXPOSED)
        return false;
      is_decided &= verdict == WRITTEN_FIRST;
    }
    if (is_decided)
      return true;
  }
  return false;
}

kpn_word kpn1_readable_part(const char *start, kpn_word bytes,
                            kpn_word (*readable)(const void *, kpn_word)) {
  kpn_word known = 0;
  for (kpn_word step = bytes; step; step /= 2)
    while (step <= bytes - known && readable(start + known, step))
      known += step;
  return known;
}
