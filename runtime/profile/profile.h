/* The profiler's own records.
 *
 * Time advances whenever a followed loop begins, repeats or ends. Shadow memory holds a *stamp* for
 * the last write and a read of each byte: the time, and the *place*, which is a site in a context
 * of loops. The loop that carries a dependence is the innermost that began before the stamp. */
#ifndef KPN_PROFILE_H
#define KPN_PROFILE_H

#include "hooks.h"
#include <stdbool.h>

enum { PLACE_BITS = 24, MOST_DEPTH = 64, FAR = 32 /* as in pass/profile/src/survey.rs */ };

enum kind { FLOW, ANTI, OUTPUT, LIVE_OUT, STRAY, ABORT, NO_KIND };

/* A loop, under the loops that were running when it began. */
struct context {
  struct context *parent, *children, *sibling, *next;
  const char *loop;
  size_t number, depth; /* the outermost has depth 1 */
  uint64_t entries, iterations, work, wall_ns;
};

struct frame {
  struct context *context;
  uint64_t entered_at, iteration_at, iteration;
  uint64_t iterations_at[FAR]; /* of the latest, by their numbers */
  uint64_t work, wall_ns;      /* at the entry */
  size_t recursions;
};

struct dependence {
  struct dependence *next, *next_of_site;
  const struct context *context;
  const struct site *from, *to;
  const char *object;
  const struct member *piece;
  enum kind kind;
  uint64_t nearest, farthest, bytes;
};

struct object {
  uintptr_t start, end;
  const char *name;
  struct piece *pieces; /* by address */
};

/* A pointer that a structure holds. Its size is in pass/src/profile/pieces.rs. */
struct member {
  struct member *next;
  const char *name, *object;
  uintptr_t pointer;       /* as last seen, */
  uint64_t object_version; /* and when */
  bool is_no_piece;
};
_Static_assert(sizeof(struct member) <= 64, "MEMBER_BYTES");

/* The bytes of an object from a member's pointer up to the next member's. */
struct piece {
  struct piece *next;
  struct member *member;
  uintptr_t start;
};

struct place {
  struct site *site;
  struct context *context;
  uint32_t next_of_site;
};

struct side {
  struct side *next;
  struct hint *hint;
  size_t side;
};

struct source {
  struct source *next;
  struct member *member;
};

/* The sizes of these two are in pass/src/profile/instrument.rs. */
struct site {
  const struct context *context; /* that `place` is for */
  uint32_t place, first_place;
  struct dependence *dependences;
  struct side *sides;
  struct source *sources;
  /* A stamp that it has met at this time leads to the same dependence again. */
  struct {
    uint64_t stamp, time;
    struct dependence *dependence;
  } last[LIVE_OUT];
  struct object object; /* that it touched last, cut down to the piece */
  uint64_t object_version;
  char spare[8];
};
_Static_assert(sizeof(struct site) == 160, "SITE_BYTES");

struct hint {
  uintptr_t start, end;
  size_t kind;
  bool is_checked, is_whole;
};
_Static_assert(sizeof(struct hint) == 32, "HINT_BYTES");

struct cell {
  uint64_t written, read;
};

struct breach {
  const struct hint *hint;
  enum kind kind;
  uint64_t iteration;
  const struct site *from, *to;
  const char *object;
};

struct profile {
  void *thread; /* null while it is inside the profiler */
  uint64_t now;
  size_t depth;
  struct frame frames[MOST_DEPTH + 1]; /* from 1; the first is outside all loops */
  struct context outside, *contexts, **contexts_end;
  size_t context_count;
  struct place *places;
  struct dependence *dependences;
  struct member *members; /* that have pointed into an object */
  uint64_t object_version;
  bool checks_hints, has_pieces;
};

extern struct profile kpn1_profile;

static inline uint64_t time_of(uint64_t stamp) { return stamp >> PLACE_BITS; }

static inline struct place *place_of(uint64_t stamp) {
  return &kpn1_profile.places[stamp & ((1 << PLACE_BITS) - 1)];
}

static inline struct frame *frame_of(const char *loop) {
  for (size_t depth = kpn1_profile.depth; depth; depth--)
    if (kpn1_profile.frames[depth].context->loop == loop)
      return &kpn1_profile.frames[depth];
  return NULL;
}

/* Keeps out other threads, signal handlers, and a `malloc` of the program's own. */
static inline bool begin(void) {
  if (kpn1_profile.thread != __builtin_thread_pointer())
    return false;
  kpn1_profile.thread = NULL;
  return true;
}

static inline void end(void) { kpn1_profile.thread = __builtin_thread_pointer(); }

/* ---- memory.c ---- */

/* Zeros that cost nothing until they are touched. */
void *kpn1_profile_map(size_t bytes);
void *kpn1_profile_allocate(size_t bytes);
/* The cells from `address` on. Lowers `*bytes` to what they cover, at `1 << *shift` bytes each. */
struct cell *kpn1_profile_cells(uintptr_t address, size_t *bytes, unsigned *shift);
/* One with no bytes if there is none. */
struct object kpn1_profile_find(uintptr_t address);
/* The record itself, or null. */
struct object *kpn1_profile_record_of(uintptr_t address);

/* ---- pieces.c ---- */

/* Sets `site->object` to the piece at `address`, with that piece first in its list. */
void kpn1_profile_look_up(struct site *, uintptr_t address);

/* ---- loops.c ---- */

void kpn1_profile_leave_all(void);

/* ---- hints.c ---- */

/* `context` carries the dependence, or for LIVE_OUT has ended. */
void kpn1_profile_check_dependence(const struct context *, enum kind, const struct site *from,
                                   const struct site *to, uintptr_t address);
void kpn1_profile_check_access(const struct site *, const struct cell *, uintptr_t address,
                               size_t bytes, bool writes);

/* ---- output.c ---- */

void kpn1_profile_save(const struct breach *);
_Noreturn void kpn1_profile_fail(const char *cause);

#endif
