/* What tracked code has read and written since it began: its *footprint*.
 *
 * A byte is *read* if its first access was a load, and then its line's twin holds what it was.
 * The shadow marks it KNOWN, as it does a byte whose first access was a store. So the bytes that
 * were written are the KNOWN ones that are not read, and the read ones that have changed. */
#ifndef KPN_SCOUT_TRACK_H
#define KPN_SCOUT_TRACK_H

#include "sandbox.h"
#include "scout.h"

enum { PAGE_LINES = 64, MOST_PAGES = MOST_TWINS / PAGE_LINES, HABITS = 1 << 12 };
enum { SPAN_BYTES = 1024, MOST_SPANS = 1 << 13 };

/* What a node has read of a page before. Taking it all as read at the first touch spares a call for
 * each access. To claim more reads than there were can only make a record useless. */
struct habit {
  uintptr_t key;
  uint64_t bulk; /* the lines that are entered with the page */
  uint64_t read[PAGE_LINES];
};

/* Bit k of a set of lines stands for line k. */
struct tracked_page {
  struct line *address;
  struct habit *habit;
  uint32_t footprint; /* the number of the latest that it was in */
  bool is_variable;   /* it has been seen to change */
  uint64_t seen;      /* in earlier footprints */
  uint64_t lines;     /* in that one */
  uint64_t singles;   /* those that a failed check has entered */
  uint64_t suspect_lines;
  uint64_t renewed; /* those whose twin was behind */
  uint64_t read[PAGE_LINES];
  uint64_t suspects[PAGE_LINES]; /* bytes that no habit may claim */
};

/* A part of the section's own stack, whose shadow is KNOWN. */
struct span {
  uintptr_t start, end;
};

struct tracker {
  uint32_t footprint;
  uint32_t count, line_count, most_lines; /* of the footprint's pages and lines */
  uint32_t page_count, habit_count;
  unsigned node;
  bool has_habits, has_gap;
  uintptr_t stack; /* what lies below is the section's own */
  uint32_t span_count;
  /* If set, a twin is brought up to date even for a write, and this notes where it was behind. */
  uint64_t *twin_changes;
  const struct channel *channel; /* for its suspects; or null */
  uint64_t suspect_count;
  uint16_t touched[MOST_PAGES]; /* in the order of their first touches */
  uint16_t habit_numbers[4 * HABITS];
  struct tracked_page pages[MOST_PAGES];
  struct span spans[MOST_SPANS];
  struct habit no_habit, habits[HABITS];
  struct line twins[MOST_TWINS];
};

#define TRACKER ((struct tracker *)FAR_TRACKER)
#define FOR_EACH_LINE(at, lines)                                                                   \
  for (uint64_t left_ = (lines), at; left_ && (at = __builtin_ctzll(left_), true);                 \
       left_ &= left_ - 1)

/* The process ends if the footprint grows past `most_lines`. */
void kpn1_scout_begin_footprint(unsigned node, uintptr_t stack, uint32_t most_lines);
/* The footprint of a whole section, its frame included. */
void kpn1_scout_track(const struct visit *, uint32_t most_lines);

void kpn1_scout_heed_suspects(const struct channel *, uint64_t count);

INLINE struct line *shadow_of(const struct line *line) {
  return (struct line *)((uintptr_t)line - SHADOW_DISTANCE);
}

INLINE uint32_t first_twin_of(const struct tracked_page *page) {
  return (page - TRACKER->pages) * PAGE_LINES;
}

/* The footprint's pages, each of whose lines must then be closed. */
INLINE struct tracked_page *leave_page(uint32_t index) {
  struct tracked_page *page = &TRACKER->pages[TRACKER->touched[index]];
  /* Lookups at random would come to fill a page, though each entry needs few of its lines. */
  page->habit->bulk |= page->singles & (page->singles << 1 | page->singles >> 1);
  return page;
}

/* Returns its KNOWN bytes. */
INLINE uint64_t close_line(const struct tracked_page *page, unsigned at) {
  struct line *shadow = shadow_of(page->address + at);
  uint64_t known = page->read[at] == ALL_BYTES ? ALL_BYTES : high_bits(shadow);
  fill_line(shadow, KPN_SHADOW_CLOSED);
  return known;
}

#endif
