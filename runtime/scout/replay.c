/* The program: takes a section's effects from a record if all that the record has read is as it is
 * here, and otherwise runs the section. Its results rest on this test alone. */
#include "../fpenv.h"
#include "../port.h"
#include "scout.h"
#include <errno.h>
#include <string.h>

enum { PREFETCHED_LINES = 48, LINES_IN_ADVANCE = 64 };

struct reader {
  const struct line *ring;
  uint64_t mask;
};

INLINE const struct line *line_at(struct reader reader, uint64_t at) {
  return &reader.ring[at & reader.mask];
}

INLINE const struct run *run_at(struct reader reader, uint64_t first_line, uint32_t index) {
  return (const struct run *)line_at(reader, first_line + index / 2) + index % 2;
}

/* No other byte is stored to, as it may be a signal handler's or another thread's. */
INLINE void store_bytes(struct line *to, const struct line *from, uint64_t bytes) {
  while (bytes) {
    unsigned at = __builtin_ctzll(bytes), size = (uint8_t)(bytes >> at) == 0xff ? 8 : 1;
    if (size == 8)
      __builtin_memcpy((char *)to + at, (const char *)from + at, 8);
    else if ((bytes >> at & 0xf) == 0xf)
      __builtin_memcpy((char *)to + at, (const char *)from + at, size = 4);
    else
      ((char *)to)[at] = ((const char *)from)[at];
    bytes &= ~(((1ul << size) - 1) << at);
  }
}

static void add_suspect(struct channel *channel, const struct line *line, uint64_t bytes) {
  uint64_t count = atomic_load_explicit(&channel->suspect_count, memory_order_relaxed);
  struct suspect *suspect = &channel->suspects[count % SUSPECTS];
  atomic_store_explicit(&suspect->line, (uintptr_t)line, memory_order_relaxed);
  atomic_store_explicit(&suspect->bytes, bytes, memory_order_relaxed);
  atomic_store_explicit(&channel->suspect_count, count + 1, memory_order_release);
}

INLINE bool matches(struct follower *follower, const struct line *twin, const struct line *line,
                    uint64_t read) {
  uint64_t differing = differing_bytes(twin, line) & read;
  if (differing)
    add_suspect(follower->channel, line, differing);
  return !differing;
}

/* Takes the next record out of the ring. Returns whether it was wanted and could be replayed. */
static bool take(struct follower *follower, struct reader reader, bool is_valid) {
  const struct record *record = (const struct record *)line_at(reader, follower->tail);
  uint64_t data = follower->tail + 1, runs = data + record->data_lines;
  follower->tail += record_lines(record);
  for (uint64_t at = runs; at < min(follower->tail, runs + PREFETCHED_LINES); at++)
    __builtin_prefetch(line_at(reader, at));
  for (uint32_t index = 0; index < record->runs; index++) {
    const struct run run = *run_at(reader, runs, index);
    struct line *twins = &follower->twins[run.twin];
    if (!run.flags && run.read == ALL_BYTES) {
      for (uint32_t i = 0; is_valid && i < run.lines; i++)
        is_valid = are_equal(&twins[i], &run.start[i]) ||
                   matches(follower, &twins[i], &run.start[i], ALL_BYTES);
      continue;
    }
    for (uint32_t i = 0; i < run.lines; i++) {
      if (run.flags == (RUN_SENDS_OLD | RUN_SENDS_NEW))
        __builtin_prefetch(line_at(reader, min(data + PREFETCHED_LINES + 1, runs)));
      if (run.flags)
        __builtin_prefetch(line_at(reader, min(data + PREFETCHED_LINES, runs)));
      if (run.flags & RUN_SENDS_OLD)
        copy_line(&twins[i], line_at(reader, data++));
      if (is_valid && run.read)
        is_valid = matches(follower, &twins[i], &run.start[i], run.read);
      if (run.flags & RUN_SENDS_NEW)
        copy_line(&twins[i], line_at(reader, data++));
    }
  }
  if (!is_valid)
    return false;
  for (uint32_t index = 0; index < record->runs; index++) {
    const struct run run = *run_at(reader, runs, index);
    const struct line *twins = &follower->twins[run.twin];
    for (uint32_t i = 0; run.written && i < run.lines; i++) {
      if (run.written == ALL_BYTES)
        copy_line(&run.start[i], &twins[i]);
      else
        store_bytes(&run.start[i], &twins[i], run.written);
    }
  }
  if (record->fp_flags != record->entry.fp_flags && record->fp_flags & ~fp_flags())
    fp_raise_flags(record->fp_flags);
  if (record->error != KPN_ERRNO_UNSET)
    errno = record->error;
  return true;
}

INLINE bool applies_to(const struct record *record, const struct visit *visit) {
  const struct circumstances *entry = &record->entry;
  return entry->section == visit->section && entry->frame == visit->frame &&
         entry->stack == visit->stack && entry->fp_control == fp_control() &&
         !(entry->fp_flags & ~fp_flags()) && (!record->is_widened || !kpn1_port_has_had_threads());
}

INLINE void report(struct follower *follower) {
  /* Pairs with the acquire in lead.c. */
  atomic_store_explicit(&follower->channel->tail, follower->tail, memory_order_release);
  atomic_store_explicit(&follower->channel->program_position, follower->position,
                        memory_order_relaxed);
  follower->until_report = kpn1_scout_process.plan->stride;
}

static void wait_for_scout(struct follower *follower) {
  report(follower);
  while (atomic_load_explicit(&follower->channel->scout_position, memory_order_acquire) <=
             follower->position &&
         follower->may_wait())
    kpn1_port_yield();
}

/* Null if it has not come yet. */
INLINE const struct record *next_record(struct follower *follower, struct reader reader) {
  if (follower->tail == follower->head)
    follower->head = atomic_load_explicit(&follower->channel->head, memory_order_acquire);
  return follower->tail == follower->head ? NULL : (const void *)line_at(reader, follower->tail);
}

/* Its lines come from memory, and can do so while the program works. */
INLINE void prefetch_next(struct follower *follower, struct reader reader) {
  if (follower->head - follower->tail < LINES_IN_ADVANCE)
    follower->head = atomic_load_explicit(&follower->channel->head, memory_order_acquire);
  uint64_t end = min(follower->head, follower->tail + LINES_IN_ADVANCE);
  for (uint64_t at = max(follower->tail, follower->prefetched); at < end; at++)
    __builtin_prefetch(line_at(reader, at), 0, 2);
  follower->prefetched = end;
}

INLINE void count(struct tally *tally, unsigned node, bool is_replayed) {
  uint32_t ns = kpn1_scout_process.plan->nodes[node].saved_ns;
  if (is_replayed)
    tally->replays++, tally->node_replays[node]++, tally->saved_ns += ns;
  else
    tally->misses++, tally->node_misses[node]++, tally->missed_ns += ns;
}

enum way kpn1_scout_follow(struct visit *visit) {
  const struct plan *plan = kpn1_scout_process.plan;
  const struct node *node = &plan->nodes[visit->node];
  if (!node->is_recorded)
    return node->is_above_record ? WAY_OPEN : WAY_RUN;
  struct follower *follower = kpn1_scout_follower();
  if (!follower)
    return WAY_RUN;
  if (follower->may_wait)
    wait_for_scout(follower);
  struct reader reader = {follower->channel->ring, plan->ring_lines - 1};
  const struct record *record;
  while ((record = next_record(follower, reader)) && record->position < follower->position)
    take(follower, reader, false);
  bool is_replayed = false;
  if (record && record->position == follower->position) {
    is_replayed = take(follower, reader, applies_to(record, visit));
    count(&follower->tally, visit->node, is_replayed);
    prefetch_next(follower, reader);
  }
  follower->position++;
  if (--follower->until_report == 0)
    report(follower);
  return is_replayed ? WAY_SKIP : WAY_RUN;
}
