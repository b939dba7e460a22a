/* The contract between the pass and the scout's runtime. docs/internals/scout.md has the design. */
#ifndef KPN_SCOUT_ABI_H
#define KPN_SCOUT_ABI_H

#include "../abi.h"
#include <stdbool.h>
#include <stddef.h>

/* A single-entry region, outlined. Its frame holds the values that it takes, and after them those
 * that it gives, among them the number of the exit that it took. */
struct kpn_section {
  void (*run)(void *frame, const struct kpn_section *);
  /* The same, with a check in front of each access to memory other than its frame. */
  void (*tracked)(void *frame, const struct kpn_section *);
  kpn_word input_bytes, output_bytes;
  kpn_word line; /* in the source, or 0 */
};

enum { KPN_LOOP_FORCED = 1 };

/*     loop:  if (--fuel < 0 && kpn1_scout_ask(&loop, &fuel)) kpn1_scout_unit(frame, &loop);
 *            else one iteration;
 *
 * Each thread has its own fuel, which starts at 0 and lasts from one entry to the next. */
struct kpn_loop {
  const struct kpn_section *body;
  _Atomic uint32_t *network_token; /* of the runtime for networks, if the program has one */
  kpn_word flags;
  kpn_word most_bytes; /* --memory; or 0 */
  const char *place;   /* in words, for KPN_TOTALS */
  uint64_t history[8]; /* the runtime's; starts as zeros */
};

bool kpn1_scout_ask(struct kpn_loop *, intptr_t *fuel);
void kpn1_scout_unit(void *frame, struct kpn_loop *);
/* Before the process ends or is replaced: leaves no copy behind. */
void kpn1_scout_quit(void);

enum {
  /* A section is called directly, and calls the program's own functions. */
  KPN_MODE_CLOSED = 0,
  /* It is entered through kpn1_scout_section, and calls the copies that have sections. */
  KPN_MODE_OPEN = 4,
  /* The same, but data may be wrong, so branches between sections keep to known ways. */
  KPN_MODE_GUESSING = 3, /* as a mask, both ways */
};

/* Only the thread that is in a unit runs the copies, which test this. */
extern uint8_t kpn1_scout_mode;
/* For each such branch, bit 0 if its condition has been false, and bit 1 if it has been true. */
enum { KPN_MOST_BRANCHES = 8192 };
extern uint8_t kpn1_scout_known_ways[KPN_MOST_BRANCHES];

void kpn1_scout_section(void *frame, const struct kpn_section *);

/* ---- For tracked code, in which %gs:ADDRESS is the shadow of a byte ---- */

enum {
  KPN_SHADOW_CLOSED = 0,  /* a write must call the runtime first */
  KPN_SHADOW_OPEN = 1,    /* a write makes it KNOWN, and a read must call the runtime first */
  KPN_SHADOW_KNOWN = 0xff /* read or written before */
};

void kpn1_scout_read(const void *start, size_t bytes);
void kpn1_scout_write(const void *start, size_t bytes);
/* The same for a failed check, which has put %rdi and %rsi at -16(%rsp) and -24(%rsp). They come
 * back with every register as it was before that. */
void kpn1_scout_read_stub(void);
void kpn1_scout_write_stub(void);

/* What follows is not tracked, so the sections around it cannot be replayed. */
void kpn1_scout_untracked(kpn_word may_be_input);

#endif
