/* What the files of the scout's runtime share. The program and its copies all run the same code,
 * and differ in their role at the entry to a section. */
#ifndef KPN_SCOUT_H
#define KPN_SCOUT_H

#include "channel.h"
#include "plan.h"

enum role_of_process {
  PROGRAM, /* the only one whose effects count; it replays records */
  SCOUT,   /* makes records */
  /* The planner's rehearsals: */
  TIMING,  /* finds the tree of sections, and their times */
  TRACING, /* finds which section reads what which has written */
  TRIAL,   /* follows a plan, and notes what the recorded sections read */
};

struct process {
  enum role_of_process role;
  const struct kpn_loop *loop;
  struct plan *plan;
  unsigned at; /* the innermost open node */
  bool is_in_unit;
};

extern struct process kpn1_scout_process;

/* An entry to a section. */
struct visit {
  const struct kpn_section *section;
  void *frame;
  uintptr_t stack;
  unsigned node;                    /* or NO_NODE */
  uint64_t began_at, timed_entries; /* for TIMING */
};

/* ---- replay.c ---- */

/* What one scout has done for the program. */
struct tally {
  uint64_t replays, misses;
  uint64_t saved_ns, missed_ns;
  uint32_t node_replays[MOST_NODES], node_misses[MOST_NODES];
};

struct follower {
  struct channel *channel;
  uint64_t position, head, tail, prefetched;
  uint32_t until_report;
  /* If set, the program waits for each record for as long as this holds. */
  bool (*may_wait)(void);
  struct tally tally;
  struct line twins[MOST_TWINS];
};

/* Null in the child of a fork by the program, which has no scout. */
struct follower *kpn1_scout_follower(void);
enum way kpn1_scout_follow(struct visit *);

/* ---- lead.c ---- */

void kpn1_scout_start_leading(struct channel *, uint64_t unit_ns, uint64_t most_bytes);
enum way kpn1_scout_lead(struct visit *);
/* Gives the outputs of a skipped section. */
void kpn1_scout_guess(const struct visit *);

/* ---- rehearse.c ---- */

void kpn1_scout_rehearse_unit(void);
enum way kpn1_scout_rehearse(struct visit *);
void kpn1_scout_rehearsed(struct visit *);

/* ---- planner.c ---- */

struct brief {
  uint64_t unit_ns;  /* as the program has measured it */
  unsigned failures; /* of earlier plans, which make it look further */
  bool is_forced;
};

/* Fills in the plan and ends the process. It returns only in its rehearsals. */
void kpn1_scout_plan(struct brief);

#endif
