/* The parts of the audit's runtime. Every file of a program links in what it calls and the linker
 * keeps one copy, so no variable may be static. */
#ifndef KPN_AUDIT_H
#define KPN_AUDIT_H

#include "hooks.h"
#include <stdbool.h>
#include <stddef.h>

/* ---- system.c ---- */

/* Zeros that cost nothing until they are touched, or null. */
void *kpn1_audit_map(size_t bytes);
void kpn1_audit_append(const char *path, const char *text, size_t length);
/* Whether this thread may be running a signal handler. */
bool kpn1_audit_may_be_in_handler(void);
/* Prints `kpn audit:` and the message as one line, and ends the process. */
__attribute__((format(printf, 1, 2))) _Noreturn void kpn1_audit_fail(const char *format, ...);

/* ---- shadow.c: what is known of each line of the program's memory ---- */

enum { LINE_BYTES = 64, LEAF_BYTES = 1 << 16, FAN_OUT = 1 << 16 };

/* What the run has done to some bytes. The numbers of 16 bits are claims. */
struct record {
  uint32_t unit; /* of the last write */
  int32_t written_at, first_at, furthest_at;
  uint16_t writer;
  /* Of the reads since then: the first in the last task, the one at the highest position, one
   * through another cell, and one that allows no write. */
  uint16_t first, furthest, rival, unwritten;
};

struct line {
  _Atomic uint64_t dead; /* a bit for each byte */
  _Atomic(const char *) dead_name, dead_writer, dead_loop;
  /* The rest is the running thread's, and void unless `generation` is that of the run. */
  struct record *records;
  uint32_t generation;
  uint8_t shift; /* a record stands for 1 << shift bytes, as no access has divided them */
  bool is_listed;
};

extern _Atomic(void *) kpn1_audit_directory[FAN_OUT];

/* Null if nothing near the address has ever been recorded. */
static inline struct line *known_line(kpn_word address) {
  _Atomic(void *) *leaves =
      atomic_load_explicit(&kpn1_audit_directory[(address >> 32) % FAN_OUT], memory_order_acquire);
  if (!leaves)
    return NULL;
  struct line *leaf =
      atomic_load_explicit(&leaves[address / LEAF_BYTES % FAN_OUT], memory_order_acquire);
  return leaf ? leaf + address % LEAF_BYTES / LINE_BYTES : NULL;
}

/* How many of the bytes lie in the same line as the first. */
static inline kpn_word in_line(kpn_word address, kpn_word bytes) {
  kpn_word left = LINE_BYTES - address % LINE_BYTES;
  return bytes < left ? bytes : left;
}

/* For at least one byte, within one line. */
static inline uint64_t mask_of(kpn_word address, kpn_word bytes) {
  return UINT64_MAX >> (LINE_BYTES - bytes) << address % LINE_BYTES;
}

struct arena {
  char *start;
  size_t used;
  uint32_t generation;
};

extern struct arena kpn1_audit_arena;

/* Voids all records and all that was allocated. False if there is no memory for any. */
bool kpn1_audit_reset(void);
/* Uninitialised memory that lasts for the run, or null. */
void *kpn1_audit_allocate(size_t bytes);
bool kpn1_audit_is_crowded(void);
struct line *kpn1_audit_divide_line(kpn_word address, unsigned shift);

/* The line, with records that start and end where these bytes of it do; or null. */
static inline struct line *recorded_line(kpn_word address, kpn_word bytes) {
  struct line *line = known_line(address);
  unsigned shift = __builtin_ctzl(address | bytes | LINE_BYTES);
  if (line && line->generation == kpn1_audit_arena.generation && line->shift <= shift)
    return line;
  return kpn1_audit_divide_line(address, shift);
}

/* Makes the bytes alive, and with `records` also untouched in this run. */
void kpn1_audit_forget(kpn_word address, kpn_word bytes, bool records);

/* ---- run.c ---- */

struct listed_line {
  struct listed_line *next;
  kpn_word address;
};

struct extent {
  intptr_t offset, size;
};

struct snapshot {
  uint32_t unit;
  int32_t taken_at;
};

struct run {
  _Atomic(void *) owner; /* its thread, or null. Only that thread uses the rest. */
  struct plan plan;
  uint32_t unit;                          /* from 1 */
  int32_t position;                       /* in a chain, the number of snapshots so far */
  kpn_word calling;                       /* the head of the call that is under way, or 0 */
  kpn_word stack;                         /* a callee's frames lie below this */
  kpn_word allocated_low, allocated_high; /* around what that call has allocated */
  struct extent *extents;                 /* for each claim */
  struct snapshot *snapshots;
  struct listed_line *discarded; /* the lines with writes that go to a copy */
  kpn_word read_checks;
};

extern struct run kpn1_audit_run;

/* Whether the bytes at `offset` from the base are in a line buffer's current window. */
static inline bool is_in_window(const struct copy *copy, intptr_t offset, kpn_word bytes) {
  const struct run *run = &kpn1_audit_run;
  offset -= (run->plan.form == FORM_CHAIN ? (intptr_t)run->unit - 1 : run->position) * copy->pitch;
  return copy->from <= offset && offset + (intptr_t)bytes <= copy->to;
}

static inline bool is_running(void) {
  void *owner = atomic_load_explicit(&kpn1_audit_run.owner, memory_order_relaxed);
  return owner == __builtin_thread_pointer();
}

/* Ends the run with no verdict on what is left of it. */
void kpn1_audit_abandon(void);

/* ---- facts.c ---- */

/* Checks and records an access that a statement makes, itself or at `source` in a callee. */
void kpn1_audit_touch(kpn_word head, const char *source, kpn_word address, kpn_word bytes,
                      bool writes);

/* ---- dead.c ---- */

/* Marks the bytes whose last value the network would not have left in the program's memory. */
void kpn1_audit_bury(kpn_word how);
void kpn1_audit_check_dead(const char *source, const struct line *line, kpn_word address,
                           kpn_word bytes);

/* For an access within one line. */
static inline void note_liveness(const char *source, struct line *line, kpn_word address,
                                 kpn_word bytes, bool writes) {
  uint64_t dead = atomic_load_explicit(&line->dead, memory_order_relaxed) & mask_of(address, bytes);
  if (dead && writes)
    atomic_fetch_and_explicit(&line->dead, ~dead, memory_order_relaxed);
  else if (dead)
    kpn1_audit_check_dead(source, line, address, bytes);
}

#endif
