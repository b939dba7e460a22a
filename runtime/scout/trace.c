/* Finds the flow of data between parts. A *segment* runs from one entry or exit of a part to the
 * next, and each byte notes the segment that wrote it last. A byte that never changes has no flow,
 * however often it is stored to. */
#include "findings.h"
#include "track.h"

enum { ARRAY_BYTES = 32 }; /* that a segment reads of a line */

enum { MOST_EXACT_ENTRIES = 16 }; /* in a unit */

struct line_history {
  uint64_t varying;
  uint16_t last_touch, last_write;
  /* The low and the high half of each byte's last writer. Segments count from 1. */
  struct line writers[2];
};

struct open_part {
  unsigned part;
  uint16_t first_segment;
  uintptr_t stack;
  uint64_t lines;
  bool has_gap;
};

struct trace {
  uint16_t segment;
  unsigned depth;
  struct open_part open[MOST_PARTS];
  uint8_t owners[UINT16_MAX + 1];
  part_set
      upstream[UINT16_MAX + 1]; /* the owner, and the parts whose arrays the segment has read */
  uint64_t twin_changes[MOST_TWINS];
  struct line_history histories[MOST_TWINS];
};

#define TRACE ((struct trace *)FAR_TRACE)

/* Whether the line is of a part that began after `segment`, and not on that part's own stack. */
INLINE bool crosses(const struct open_part *open, unsigned segment, const struct line *address) {
  return open->first_segment > segment &&
         ((uintptr_t)address >= open->stack || (uintptr_t)address < (uintptr_t)&address);
}

/* The light code between other parts reads from all of them, but writes little that depends on
 * that, unless it moves arrays. A trial shows whether that guess was right. */
INLINE void add_flow(struct trace *trace, unsigned segment, const struct line *address,
                     bool is_array) {
  struct part *parts = kpn1_scout_findings->parts;
  /* From one unit to the next, the code that writes output and reads input would join all parts. */
  bool is_moved = is_array && segment >= trace->open[0].first_segment;
  part_set writer = is_moved ? trace->upstream[segment] : only(trace->owners[segment]);
  unsigned owner = trace->owners[trace->segment];
  if (is_array && parts[owner].inside != only(owner))
    trace->upstream[trace->segment] |= writer;
  parts[owner].own_sources |= writer;
  for (unsigned level = trace->depth; level-- && crosses(&trace->open[level], segment, address);)
    parts[trace->open[level].part].sources |= writer;
}

INLINE void add_to_footprints(struct trace *trace, struct line_history *history,
                              const struct line *address, bool is_written) {
  struct open_part *open = trace->open;
  for (unsigned level = trace->depth;
       level-- && crosses(&open[level], history->last_touch, address);)
    open[level].lines++;
  history->last_touch = trace->segment;
  if (!is_written)
    return;
  for (unsigned level = trace->depth;
       level-- && crosses(&open[level], history->last_write, address);)
    kpn1_scout_findings->parts[open[level].part].written_lines++;
  history->last_write = trace->segment;
}

INLINE void set_writer(struct line_history *history, uint64_t bytes, uint16_t segment) {
  struct line mask, *writers = history->writers;
  spread_mask(&mask, bytes);
  EACH_PART(i) {
    writers[0].part[i] ^= (writers[0].part[i] ^ _mm_set1_epi8(segment)) & mask.part[i];
    writers[1].part[i] ^= (writers[1].part[i] ^ _mm_set1_epi8(segment >> 8)) & mask.part[i];
  }
}

/* Returns the writer of the first of the bytes, and takes all of that writer's out of them. */
INLINE unsigned take_writer(const struct line_history *history, uint64_t *bytes) {
  const uint8_t *first = (const uint8_t *)history->writers + __builtin_ctzll(*bytes);
  struct line low, high;
  fill_line(&low, first[0]);
  fill_line(&high, first[CACHE_LINE]);
  *bytes &=
      differing_bytes(&history->writers[0], &low) | differing_bytes(&history->writers[1], &high);
  return first[0] | first[CACHE_LINE] << 8;
}

INLINE void end_line(struct trace *trace, const struct tracked_page *page, unsigned at) {
  uint32_t number = first_twin_of(page) + at;
  struct line *address = page->address + at, *twin = &TRACKER->twins[number];
  struct line_history *history = &trace->histories[number];
  uint64_t read = page->read[at], known = close_line(page, at),
           changed = differing_bytes(twin, address);
  uint64_t written = (known & ~read) | (changed & read);
  /* Untracked code has written here. If that was input, some bytes are the same by chance. */
  uint64_t foreign = trace->twin_changes[number] | (changed & ~written);
  if (foreign)
    set_writer(history, __builtin_popcountll(foreign) >= 16 ? ALL_BYTES : foreign, 0);
  uint64_t flowing = read & history->varying;
  bool is_array = flowing && __builtin_popcountll(flowing) >= ARRAY_BYTES;
  while (flowing) {
    unsigned writer = take_writer(history, &flowing);
    if (writer)
      add_flow(trace, writer, address, is_array);
  }
  history->varying |= changed;
  if (written)
    set_writer(history, written, trace->segment);
  if (known)
    add_to_footprints(trace, history, address, written);
  if (changed)
    copy_line(twin, address);
}

static void end_segment(struct trace *trace) {
  for (uint32_t index = 0; index < TRACKER->count; index++) {
    const struct tracked_page *page = leave_page(index);
    FOR_EACH_LINE(at, page->lines) end_line(trace, page, at);
  }
  for (unsigned level = 0; level < trace->depth; level++)
    trace->open[level].has_gap |= TRACKER->has_gap;
}

static void begin_segment(struct trace *trace) {
  if (trace->segment == UINT16_MAX)
    kpn1_sandbox_end();
  trace->owners[++trace->segment] = trace->open[trace->depth - 1].part;
  trace->upstream[trace->segment] = only(trace->owners[trace->segment]);
  TRACKER->twin_changes = trace->twin_changes;
  /* Habits would show flows that are not there, so only the parts that are entered most have them.
   */
  const struct part *part = &kpn1_scout_findings->parts[trace->owners[trace->segment]];
  TRACKER->has_habits = part->inside == only(trace->owners[trace->segment]) &&
                        part->entries > MOST_EXACT_ENTRIES * kpn1_scout_findings->timed_units;
  /* No address is below this stack, as parts share their variables there too. */
  kpn1_scout_begin_footprint(trace->owners[trace->segment], CACHE_LINE, MOST_TWINS);
}

void kpn1_scout_trace_entry(const struct visit *visit, unsigned part) {
  struct trace *trace = TRACE;
  if (trace->depth)
    end_segment(trace);
  trace->open[trace->depth++] =
      (struct open_part){.part = part, .first_segment = trace->segment + 1, .stack = visit->stack};
  begin_segment(trace);
}

void kpn1_scout_trace_exit(void) {
  struct trace *trace = TRACE;
  end_segment(trace);
  const struct open_part *open = &trace->open[--trace->depth];
  struct part *part = &kpn1_scout_findings->parts[open->part];
  part->traced_entries++;
  part->untracked_entries += open->has_gap;
  part->lines += open->lines;
  part->most_lines = max(part->most_lines, open->lines);
  if (trace->depth)
    begin_segment(trace);
}

void kpn1_scout_trace_input(void) {
  struct trace *trace = TRACE;
  kpn1_scout_findings->parts[trace->owners[trace->segment]].takes_input = true;
  end_segment(trace);
  begin_segment(trace);
}
