/* What code built with --compare calls; pass/src/emit/comparison.rs adds the calls.
 *
 * A run of a network is repeated by a forked *twin*, which starts from the same memory and runs the
 * sequential loop. Both digest what passes each *probe* in each unit. The run's end is a
 * *checkpoint*, where their memory has to agree too. */
#ifndef KPN_COMPARISON_H
#define KPN_COMPARISON_H

#include "abi.h"

struct kpn_compared_bytes {
  const char *start;
  kpn_word bytes;
  const char *description;
};

struct kpn_comparison {
  kpn_word *runs; /* of this loop so far */
  const char *loop;
  kpn_word probe_count;
  const char *const *probes; /* their descriptions, in program order */
  kpn_word place_count;
  const struct kpn_compared_bytes *places;
};

/* In place of kpn1_run. In the twin it returns KPN_PAUSED with nothing done. Each result is a line
 * in the file KPN_COMPARISONS, and a difference ends the process. */
kpn_word kpn1_compare_run(struct kpn_network *, const struct kpn_comparison *);

/* `unit` is in the firing, from 0. The sequential loop has no firing, and its unit is ignored. */
void kpn1_compare_value(const struct kpn_network *, const struct kpn_firing *, kpn_word unit,
                        kpn_word probe, const void *value, kpn_word bytes);

/* The sequential loop begins a unit. True if it has to go on here, as the twin. */
kpn_word kpn1_compare_unit(const struct kpn_network *);

/* It takes this exit. */
void kpn1_compare_exit(const struct kpn_network *, kpn_word exit);

#endif
