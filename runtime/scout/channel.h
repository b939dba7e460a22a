/* The circular buffer from the scout to the program, and the records in it.
 *
 * A record says: this section, entered on this frame with these bytes in memory, writes those.
 * It holds whatever the scout has guessed before, so the program may replay any record whose reads
 * match its own memory.
 *
 * Both sides keep a *twin* of each line that records have named, so that a line is sent only when
 * it has changed. The program must therefore take every record, even one that comes too late. */
#ifndef KPN_SCOUT_CHANNEL_H
#define KPN_SCOUT_CHANNEL_H

#include "abi.h"
#include "line.h"

enum { MOST_TWINS = 1 << 18, LEAST_RING_LINES = 1 << 12, MOST_RING_LINES = 1 << 18 };

/* Bytes that have made a record useless. The scout may have claimed them out of habit. */
struct suspect {
  _Atomic uintptr_t line;
  _Atomic uint64_t bytes;
};

enum { SUSPECTS = 64 }; /* the latest */

/* Positions count the entries to recorded sections. `head` and `tail` count lines. */
struct channel {
  _Alignas(CACHE_LINE) _Atomic uint64_t head;
  _Atomic uint64_t scout_position; /* no record for an earlier one is yet to come */
  _Alignas(CACHE_LINE) _Atomic uint64_t tail;
  _Atomic uint64_t program_position;
  _Atomic uint64_t suspect_count; /* which outlasts the scout */
  struct suspect suspects[SUSPECTS];
  struct line ring[MOST_RING_LINES];
};

/* What a section depends on, apart from memory. */
struct circumstances {
  const struct kpn_section *section; /* null if the record cannot be replayed */
  void *frame;
  uintptr_t stack; /* what lies below is the section's own, and is not tracked */
  uint32_t fp_control;
  uint32_t fp_flags; /* these were raised already */
};

/* The first line of a record. The lines of data follow it, and then the runs, two to a line. */
struct record {
  _Alignas(CACHE_LINE) uint64_t position;
  struct circumstances entry;
  uint32_t data_lines, runs;
  uint32_t fp_flags;
  int error;       /* or KPN_ERRNO_UNSET */
  bool is_widened; /* it writes back bytes that were only read, which no other thread may own */
};

enum {
  RUN_SENDS_OLD = 1, /* each line's twin is replaced before it is compared */
  RUN_SENDS_NEW = 2, /* and then, before it is written from */
};

/* Consecutive lines that fare alike. Runs are in the order of the section's first touches. So if
 * all earlier ones match, the section would touch this one's pages, and it is safe to look. */
struct run {
  struct line *start;
  uint64_t read, written;
  uint32_t twin;
  uint16_t lines, flags;
};

_Static_assert(sizeof(struct record) == CACHE_LINE && 2 * sizeof(struct run) == CACHE_LINE, "");

static inline uint64_t record_lines(const struct record *record) {
  return 1 + (uint64_t)record->data_lines + (record->runs + 1) / 2;
}

#endif
