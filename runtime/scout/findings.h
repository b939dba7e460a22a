/* What the planner learns from its rehearsals: copies of itself that run a few units and end. */
#ifndef KPN_SCOUT_FINDINGS_H
#define KPN_SCOUT_FINDINGS_H

#include "scout.h"

/* A *part* is a node that takes enough time to matter. Parts are numbered in the order in which
 * they first run, so each comes after those around it. Its *own code* is what is not in another. */
enum { MOST_PARTS = 128, NO_PART = UINT8_MAX, MOST_SAMPLES = 1 << 14 };
typedef unsigned __int128 part_set;

static inline part_set only(unsigned part) { return (part_set)1 << part; }
static inline bool has(part_set set, unsigned part) { return set >> part & 1; }

struct timing {
  uint64_t ns, entries;
  uint64_t inner_entries; /* whose timing is part of `ns` */
};

struct part {
  part_set inside, around; /* both with itself */
  /* The parts whose own code wrote what it reads: from before its entry, and for its own code. */
  part_set sources, own_sources;
  part_set needs;               /* what trials have shown it to need besides */
  uint64_t ns, own_ns, entries; /* in all the timed units */
  uint64_t traced_entries, untracked_entries;
  uint64_t lines, written_lines, most_lines; /* in its footprints: sums, and the largest */
  uint64_t tracked_ns, tracked_entries;      /* in trials, once the first have made their habits */
  unsigned node;
  bool takes_input;
};

/* What a recorded section has read. */
struct sample {
  uint32_t node, digest;
};

struct trial {
  bool is_complete;
  unsigned running; /* the node in which it has ended otherwise */
  uint32_t count;
  struct sample samples[MOST_SAMPLES];
};

struct findings {
  uint64_t units, most_ns; /* of the next rehearsal, which may stop early if it is slow */
  uint64_t stall_ns;       /* longer than a section could take */
  uint32_t most_samples;   /* after which a trial has shown enough */
  uint64_t timed_units;
  struct timing timings[MOST_NODES];
  uint8_t part_of[MOST_NODES];
  unsigned part_count;
  struct part parts[MOST_PARTS];
  struct trial trial;
};

extern struct findings *kpn1_scout_findings;

/* ---- trace.c ---- */

void kpn1_scout_trace_entry(const struct visit *, unsigned part);
void kpn1_scout_trace_exit(void);
/* Untracked code is about to run, and may fill a buffer. */
void kpn1_scout_trace_input(void);

/* ---- choose.c ---- */

struct choice {
  part_set recorded;
  part_set running; /* the own code that the scout runs even when it makes no record */
  uint64_t ns;      /* that the timed units would take */
};

struct terms {
  uint64_t
      program_ns;    /* for the timed units without a scout, with the output that rehearsals drop */
  part_set required; /* own code that has to run */
  part_set readers;  /* and that which may take input, for which a bold plan runs nothing else */
  bool is_forced, is_bold, may_be_bold;
};

/* The same choice, with its time worked out afresh. */
struct choice kpn1_scout_reweigh(struct choice, struct terms);
struct choice kpn1_scout_choose(struct terms);
bool kpn1_scout_is_worthwhile(struct choice, struct terms);
/* Sets each node's way, and the figures that pace the scout. */
void kpn1_scout_adopt(struct choice, struct terms);

#endif
