/* Where each loop's time goes, under KPN_TOTALS. From an entry's start to its end, each stretch
 * counts towards the loop's runs or towards the reason why the sequential loop had it.
 *
 * An entry that does not ask would be missed, so the site's fuel stays 0 and the totals hold the
 * policy's. The policy still hears only of the entries that it would have heard of. */
#ifndef KPN_TOTALS_H
#define KPN_TOTALS_H

#include "policy.h"

enum { TOTALLED_TASKS = 64 };

struct totals {
  struct totals *next;
  const struct kpn_site *site;
  _Atomic kpn_word fuel;
  const char *_Atomic refusal; /* the latest */
  _Atomic uint64_t entries, delayed_ns[NO_DELAY];
  _Atomic uint64_t runs, failed_runs, units, run_ns;
  _Atomic uint64_t outermost_ns; /* in runs that began while there was no other */
  _Atomic unsigned workers, task_count;
  _Atomic uint64_t serial_tasks, busy_ns[TOTALLED_TASKS];
};

/* The last words of kpn_gate.state: a time, then a delay and its weight. */
enum { STRETCH_WORDS = 3 };

/* Null unless they were asked for. */
static inline struct totals *totals_of(struct kpn_site *site) {
  return atomic_load_explicit(&site->totals, memory_order_acquire);
}

/* Pairs with the acquire above. */
static inline void set_totals(struct kpn_site *site, struct totals *totals) {
  atomic_store_explicit(&site->totals, totals, memory_order_release);
}

/* Gives the site its totals if it has none, and writes all of them now and then. Needs the token.
 */
void kpn1_totals_keep(struct kpn_site *);
/* Before an ask. Returns the fuel if the entry would not have asked yet, and otherwise 0. */
kpn_word kpn1_totals_enter(struct totals *, struct kpn_gate *, kpn_word remaining);
/* Ends the entry's stretch, and begins one with this reason. */
void kpn1_totals_delay(struct kpn_site *, struct kpn_gate *, enum delay);
struct run;
void kpn1_totals_add_run(struct totals *, const struct run *, uint64_t now);
void kpn1_totals_write(bool is_final);

/* ---- stats.c ---- */

void kpn1_write_loop_stats(const struct totals *, bool is_final);

#endif
