/* When to use the network: pure functions of the times that they are told.
 *
 * The sequential loop is timed between one ask and the next, and PROBE_NS of that make a *probe*.
 * The network then has to stay in credit on two accounts:
 *
 *     lead      the time that its rounds would have taken at the probe's rate, less its own
 *     overlap   the time spent in firings, less the time that has passed
 *
 * A network with no overlap cannot be winning, so that account also serves sites which cannot
 * afford a probe. An overdrawn lead only shows that the network may be losing, since iterations may
 * have grown dearer, and a fresh probe decides. Each confirmed loss is a *strike*, after which the
 * sequential loop runs for a growing multiple of the time that was lost. */
#ifndef KPN_POLICY_H
#define KPN_POLICY_H

#include "batching.h"
#include "trials.h"
#include <stdbool.h>

/* Kept in kpn_site.history. A round is one iteration of the loop, in either of its forms. */
struct site_record {
  kpn_word flags, fuel; /* the site's */
  unsigned workers;     /* that a run may have */
  kpn_word tax_ns;      /* the site's, until the process has paid it */
  uint64_t round_ps;    /* the compiler's estimate until `measured` */
  uint64_t work_ns;     /* measured so far, in either form of the loop */
  uint64_t first_asked_at;
  uint64_t brief_until; /* a run ended before it could pay: short entries wait for this work_ns */
  uint64_t sample_ns, sample_rounds;   /* towards the next probe */
  uint64_t network_ns, network_rounds; /* since the last probe; see kpn1_policy_account */
  int64_t lead_ns, overlap_ns;
  uint64_t slump_ns, slump_rounds; /* the stretch in which the lead was lost */
  uint64_t resume_at;              /* the end of a back-off; 0 once the network has run again */

  uint64_t unit_ps, last_units; /* where batch sizing starts from; 0 if unknown */
  uint64_t span, width;         /* of its wavefront's last run */
  uint64_t runs;
  struct kpn_heap varied_heap; /* the recent peak of what tasks have noted, if `heap_measured` */

  struct trials trials; /* if it asks once */
  struct chunking chunking;
  uint8_t strikes;
  uint8_t trust;         /* the time between routine probes grows with it */
  uint8_t quiet_entries; /* that asked since the last worthwhile run or rise in fuel */
  bool measured, heap_measured;
  bool probed; /* round_ps is a current probe */
  bool may_lose;
  bool blocks;         /* its last long run was bound by waiting for input or output */
  bool have_hulls_met; /* of its claimed rows */
  bool was_deferred;   /* resume_at is for a busy machine, and not for a strike */
  bool was_refused;    /* brief_until is for a failed guard or a declined run */
};

/* A WATCHED entry is still new to the policy; only the totals know of it. */
enum phase { ENTRY_NEW, ENTRY_UNTIMED, ENTRY_TIMED, ENTRY_INVITED, ENTRY_WATCHED };

/* Why the sequential loop runs. */
enum delay {
  DELAY_PROBE,        /* or a trial */
  DELAY_SHORT_ENTRY,  /* too little work remains in it */
  DELAY_FIRST_THREAD, /* the loop has yet to do enough work to pay for one */
  DELAY_BRIEF_RUNS,
  DELAY_NO_GAIN,
  DELAY_BUSY_MACHINE,
  DELAY_REFUSED,
  DELAY_UNDONE,
  DELAY_LEFT_OVER, /* what follows a run's exit or limit */
  DELAY_NO_FREE_WORKER,
  DELAY_ONE_CORE,
  NO_DELAY,
};

/* Kept in kpn_gate.state. */
struct entry_record {
  kpn_word phase;
  kpn_word granted;   /* TIMED: rounds that run from `since` until the next ask */
  kpn_word remaining; /* INVITED: as the ask had it */
  kpn_word redo;      /* rounds to leave to the sequential loop after a failure */
  kpn_word refusals;  /* failed guards and declined runs in a row */
  enum delay delay;   /* behind the last answer */
  uint64_t since, resume_at;
  uint64_t sequential_ns; /* since the start of the entry or the last run */
};

/* What a run has done since it last reported. */
struct progress {
  uint64_t wall_ns, busy_ns, rounds;
};

enum run_end { RUN_EXIT, RUN_LIMIT, RUN_PAUSED, RUN_FAILED };

struct outcome {
  enum run_end end;
  uint64_t now;
  uint64_t busy_ns, rounds; /* of the committed batches */
  enum { UNWATCHED, COMPUTED, BLOCKED } caller;
  kpn_word undone_rounds; /* FAILED: of the batch that failed */
};

/* The answer to kpn1_ask. A FORCED site ignores `now`. */
kpn_word kpn1_policy_ask(struct site_record *, struct entry_record *, kpn_word remaining,
                         uint64_t now);

/* Whether the ask that has just returned 0 should first look for an idle core: before the first
 * run, as a thread makes stdio and malloc dearer for good, and after a back-off. */
bool kpn1_policy_needs_idle_core(const struct site_record *);
/* Takes that answer back, because no core is idle, and returns a new one. */
kpn_word kpn1_policy_defer(struct site_record *, struct entry_record *, uint64_t now);

/* How many threads besides the caller are worth having, once a run has done `work_ns`. */
uint64_t kpn1_policy_helpers(const struct site_record *, const struct entry_record *,
                             uint64_t work_ns);
/* Excuses the network for the time that new threads take to get going. */
void kpn1_policy_excuse_start(struct site_record *);

void kpn1_policy_account(struct site_record *, struct progress);
/* Whether a run whose batches take `batch_ns` of work should go on. */
bool kpn1_policy_continue(const struct site_record *, const struct entry_record *,
                          uint64_t batch_ns);
void kpn1_policy_leave(struct site_record *, struct entry_record *, struct outcome);

#endif
