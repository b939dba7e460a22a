/* The program's dealings with its copies. One loop has a planner or a scout at a time, and the
 * program never waits for either, except under --force. */
#ifndef KPN_SCOUT_SESSION_H
#define KPN_SCOUT_SESSION_H

#include "findings.h"

#define REVIEW_NS MILLISECONDS(3) /* between verdicts on a scout */
/* What a copy costs the program: a fork, and a fault for each page that it then writes. Those are
 * few in a typical program, and are counted once a loop has failed. */
#define COPY_NS(bytes) (MICROSECONDS(600) + (bytes) / 16)
#define FAULTS_NS(bytes) ((bytes) * 3 / 4)
/* The program runs this many times as long as a copy costs, before it makes one. */
enum { WORK_PER_COPY = 8 };
/* Planning takes dozens of units, which a loop that has had only a few may never come to. */
enum { UNITS_PER_PLAN = 16 };
enum { LEAST_UNITS = 4 }; /* that a time is taken over */

struct history {
  uint64_t first_processor_ns;
  uint64_t first_seen_at, seen_at, resume_at;
  uint64_t units, granted;
  uint64_t unit_ns;
  uint32_t strikes;
  uint32_t explained; /* a bit for each obstacle */
};
_Static_assert(sizeof(struct history) <= sizeof((struct kpn_loop *)0)->history, "");

/* What the copies share with the program. */
struct shared {
  struct channel channel;
  struct plan plan;
  struct findings findings;
};

enum phase { IDLE, PLANNING, READY, FOLLOWING, PROBING };

/* The child of a fork finds this all zeros, and starts afresh. */
struct session {
  enum phase phase;
  struct kpn_loop *loop, *favourite;
  long process;      /* the child of a vfork shares all this */
  const int *thread; /* known by its errno */
  long copy;         /* until it has been seen to end */
  struct shared *shared;
  uint64_t copy_ns, planning_ns, dirtied_bytes;
  uint64_t first_unit_ns;      /* before any copy was made */
  uint64_t strikes, resume_at; /* of all loops */
  uint64_t started_at, reviewed_at, first_unit, reviewed_unit;
  uint64_t reviewed_saved_ns, reviewed_missed_ns;
  int64_t units_to_check;
  uint64_t judged_at, judged_unit, scouted_unit_ns;
  unsigned losses, appeals, refreshes, poor_reviews, short_lives;
  struct follower follower;
};

extern struct session *kpn1_scout_session;
#define SESSION kpn1_scout_session

static inline struct history *history_of(struct kpn_loop *loop) {
  return (struct history *)loop->history;
}
static inline bool is_forced(const struct kpn_loop *loop) { return loop->flags & KPN_LOOP_FORCED; }

/* ---- session.c: those that start a copy return in it too, with another role ---- */

void kpn1_scout_start_planner(struct kpn_loop *, uint64_t now);
/* Returns false if the planner has left none. */
bool kpn1_scout_take_plan(const struct plan *);
void kpn1_scout_start(uint64_t now);
bool kpn1_scout_copy_lives(void);
void kpn1_scout_dismiss(enum phase next);
/* Gives the loop up, for longer each time. */
void kpn1_scout_strike(uint64_t now, enum obstacle);

/* ---- stats.c: the lines of KPN_STATS ---- */

void kpn1_scout_write_tally(void);
void kpn1_scout_explain(struct kpn_loop *, enum obstacle);

/* ---- review.c ---- */

void kpn1_scout_review(uint64_t now);
void kpn1_scout_probe(uint64_t now);

#endif
