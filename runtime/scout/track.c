/* The calls that tracked code makes. They interrupt it anywhere, so they must not call libc, which
 * would change the upper halves of vector registers. */
#include "track.h"
#include "findings.h"

enum { PAGE = PAGE_LINES * CACHE_LINE };

/* Two that want the same place in the table take it from each other, and learn again. */
INLINE struct habit *habit_of(uintptr_t address) {
  struct tracker *tracker = TRACKER;
  uintptr_t key = address << 16 | tracker->node;
  uint16_t *number = &tracker->habit_numbers[(key * 0x9e3779b97f4a7c15 >> 32) % (4 * HABITS)];
  if (tracker->habits[*number].key == key)
    return &tracker->habits[*number];
  struct habit *habit = &tracker->habits[ *number = tracker->habit_count++ % HABITS];
  habit->key = key;
  habit->bulk = 0;
  for (int at = 0; at < PAGE_LINES; at++)
    habit->read[at] = 0;
  return habit;
}

INLINE void renew_twin(struct tracked_page *page, unsigned at) {
  uint32_t number = first_twin_of(page) + at;
  uint64_t changes = differing_bytes(&TRACKER->twins[number], page->address + at);
  if (TRACKER->twin_changes)
    TRACKER->twin_changes[number] = changes;
  if (changes) {
    copy_line(&TRACKER->twins[number], page->address + at);
    page->renewed |= 1ul << at;
    page->is_variable |= page->seen >> at & 1;
  }
}

INLINE void set_known(struct line *address, uint64_t known) {
  struct line *shadow = shadow_of(address), bytes;
  if (known == ALL_BYTES || !known) {
    fill_line(shadow, known ? (char)KPN_SHADOW_KNOWN : KPN_SHADOW_OPEN);
    return;
  }
  spread_mask(&bytes, known);
  EACH_PART(i)
  shadow->part[i] = bytes.part[i] | _mm_set1_epi8(KPN_SHADOW_OPEN);
}

INLINE void enter_lines(struct tracked_page *page, uint64_t lines) {
  page->lines |= lines;
  if ((TRACKER->line_count += __builtin_popcountll(lines)) > TRACKER->most_lines)
    __builtin_trap();
}

INLINE uint64_t suspects_in(const struct tracked_page *page, unsigned at) {
  return page->suspect_lines >> at & 1 ? page->suspects[at] : 0;
}

INLINE void add_suspects(struct tracked_page *page) {
  for (uint64_t i = 0; i < min(TRACKER->suspect_count, SUSPECTS); i++) {
    const struct suspect *suspect = &TRACKER->channel->suspects[i];
    uintptr_t offset =
        atomic_load_explicit(&suspect->line, memory_order_relaxed) - (uintptr_t)page->address;
    if (offset >= PAGE)
      continue;
    unsigned at = offset / CACHE_LINE;
    page->suspects[at] =
        suspects_in(page, at) | atomic_load_explicit(&suspect->bytes, memory_order_relaxed);
    page->suspect_lines |= 1ul << at;
  }
}

INLINE void follow_habit(struct tracked_page *page) {
  uint64_t lines = page->habit->bulk;
  uintptr_t stack = TRACKER->stack - (uintptr_t)page->address;
  if (stack < PAGE)
    lines &= ALL_BYTES << stack / CACHE_LINE;
  enter_lines(page, lines);
  struct line *address = page->address, *twins = &TRACKER->twins[first_twin_of(page)];
  const uint64_t *habit = page->habit->read;
  bool renews_all = TRACKER->twin_changes;
  FOR_EACH_LINE(at, lines) {
    uint64_t read = page->read[at] = habit[at] & ~suspects_in(page, at);
    if (renews_all || (read && !are_equal(&twins[at], address + at)))
      renew_twin(page, at);
    set_known(address + at, read);
  }
}

INLINE struct tracked_page *enter_page(uintptr_t first_touch, bool writes) {
  uintptr_t address = first_touch & -PAGE;
  struct tracker *tracker = TRACKER;
  uint16_t *number = (uint16_t *)FAR_PAGE_NUMBERS + address / PAGE;
  struct tracked_page *page = &tracker->pages[*number];
  if (*number >= tracker->page_count || (uintptr_t)page->address != address) {
    if (tracker->page_count == MOST_PAGES)
      __builtin_trap();
    page = &tracker->pages[ *number = tracker->page_count++];
    page->address = (struct line *)address;
    page->is_variable = false;
    page->seen = page->lines = page->suspect_lines = 0;
    add_suspects(page);
  } else if (page->footprint == tracker->footprint) {
    return page;
  }
  page->footprint = tracker->footprint;
  page->seen |= page->lines;
  page->lines = page->singles = page->renewed = 0;
  /* A node may work on one channel's data and then on another's. Tables it reads from anywhere. */
  page->habit = tracker->has_habits
                    ? habit_of(page->is_variable ? first_touch + writes : address + 2)
                    : &tracker->no_habit;
  tracker->touched[tracker->count++] = *number;
  follow_habit(page);
  return page;
}

/* `is_checked`: the access has failed its check, and more like it will follow. */
INLINE void touch_line(struct tracked_page *page, unsigned at, uint64_t bytes, bool writes,
                       bool is_checked) {
  uint64_t known = 0, line = 1ul << at;
  if (page->lines & line) {
    known = high_bits(shadow_of(page->address + at));
    if (!(bytes & ~known))
      return;
  } else {
    enter_lines(page, line);
    page->read[at] = 0;
    if (TRACKER->twin_changes)
      renew_twin(page, at);
  }
  is_checked &= TRACKER->has_habits;
  page->is_variable |= writes;
  page->singles |= is_checked ? line : 0;
  uint64_t read = writes ? 0 : bytes & ~known;
  if (is_checked && !writes)
    read |= (page->habit->read[at] |= read) & ~known & ~suspects_in(page, at);
  if (read && !page->read[at] && !TRACKER->twin_changes)
    renew_twin(page, at);
  page->read[at] |= read;
  set_known(page->address + at, known | read | bytes);
}

INLINE void fill_shadow(uintptr_t start, uintptr_t end, char value) {
  for (struct line *at = (struct line *)start; at < (struct line *)end; at++)
    fill_line(shadow_of(at), value);
}

INLINE void touch(const void *start, size_t bytes, bool writes, bool is_checked) {
  struct tracker *tracker = TRACKER;
  uintptr_t at = (uintptr_t)start & -CACHE_LINE, last = (uintptr_t)start + bytes - 1;
  if (at < tracker->stack && (uintptr_t)start > (uintptr_t)&at) {
    if (!is_checked)
      return;
    struct span span = {max(at & -SPAN_BYTES, (uintptr_t)&at & -CACHE_LINE),
                        min((last | (SPAN_BYTES - 1)) + 1, tracker->stack)};
    if (tracker->span_count == MOST_SPANS)
      __builtin_trap();
    tracker->spans[tracker->span_count++] = span;
    fill_shadow(span.start, span.end, (char)KPN_SHADOW_KNOWN);
    return;
  }
  uint64_t mask = ALL_BYTES << (uintptr_t)start % CACHE_LINE;
  for (struct tracked_page *page = NULL;; at += CACHE_LINE, mask = ALL_BYTES) {
    if (!page || at % PAGE == 0)
      page = enter_page(at, writes);
    bool is_last = at + CACHE_LINE > last;
    mask &= ALL_BYTES >> (is_last ? ~last % CACHE_LINE : 0);
    touch_line(page, at % PAGE / CACHE_LINE, mask, writes, is_checked);
    if (is_last)
      return;
  }
}

void kpn1_scout_read(const void *start, size_t bytes) {
  if (bytes)
    touch(start, bytes, false, false);
}

void kpn1_scout_write(const void *start, size_t bytes) {
  if (bytes)
    touch(start, bytes, true, false);
}

__attribute__((preserve_all)) static void read_checked(const void *start, size_t bytes) {
  touch(start, bytes, false, true);
}

__attribute__((preserve_all)) static void write_checked(const void *start, size_t bytes) {
  touch(start, bytes, true, true);
}

/* preserve_all leaves out %r11, and needs an aligned stack. */
#define STUB(callee)                                                                               \
  __asm__("sub $16, %%rsp; push %%r11; push %%rbp; mov %%rsp, %%rbp; and $-16, %%rsp;"             \
          "call %P0; leave; pop %%r11; pop %%rsi; pop %%rdi; ret"                                  \
          :                                                                                        \
          : "X"(callee))

__attribute__((naked)) void kpn1_scout_read_stub(void) { STUB(read_checked); }
__attribute__((naked)) void kpn1_scout_write_stub(void) { STUB(write_checked); }

void kpn1_scout_untracked(kpn_word may_be_input) {
  TRACKER->has_gap = true;
  if (may_be_input && kpn1_scout_process.role == TRACING)
    kpn1_scout_trace_input();
}

void kpn1_scout_begin_footprint(unsigned node, uintptr_t stack, uint32_t most_lines) {
  struct tracker *tracker = TRACKER;
  if (!++tracker->footprint)
    kpn1_sandbox_end();
  /* With coroutines, what was stack for the last section may be data for this one. */
  for (struct span *span = tracker->spans; tracker->span_count; tracker->span_count--, span++)
    fill_shadow(span->start, span->end, KPN_SHADOW_CLOSED);
  tracker->stack = stack;
  tracker->node = node;
  tracker->count = tracker->line_count = 0;
  tracker->most_lines = most_lines;
  tracker->has_gap = false;
}

void kpn1_scout_heed_suspects(const struct channel *channel, uint64_t count) {
  struct tracker *tracker = TRACKER;
  tracker->channel = channel;
  uint64_t first = max(tracker->suspect_count, count - min(count, SUSPECTS));
  tracker->suspect_count = count;
  for (uint64_t i = first; i < count; i++) {
    uintptr_t line =
        atomic_load_explicit(&channel->suspects[i % SUSPECTS].line, memory_order_relaxed);
    add_suspects(&tracker->pages[((uint16_t *)FAR_PAGE_NUMBERS)[line / PAGE]]);
  }
}

__attribute__((noinline)) void kpn1_scout_track(const struct visit *visit, uint32_t most_lines) {
  /* Puts the section's own stack wholly below visit->stack, which is rounded down to a line. */
  volatile char margin[2 * CACHE_LINE];
  __asm__ volatile("" : : "r"(margin));
  const struct kpn_section *section = visit->section;
  /* Twins that are no longer used, as those of a long input, make room by all starting afresh. */
  if (TRACKER->page_count > min(most_lines / 4, MOST_PAGES / 2))
    TRACKER->page_count = 0;
  TRACKER->has_habits = true;
  kpn1_scout_begin_footprint(visit->node, visit->stack & -CACHE_LINE, most_lines);
  kpn1_scout_read(visit->frame, section->input_bytes);
  uint8_t outer_mode = kpn1_scout_mode;
  kpn1_scout_mode = KPN_MODE_CLOSED;
  section->tracked(visit->frame, section);
  kpn1_scout_mode = outer_mode;
  kpn1_scout_write((char *)visit->frame + section->input_bytes, section->output_bytes);
  __asm__ volatile("" : : "r"(margin));
}
