/* How a loop that asks only once is timed against its network. Nothing tells when its sequential
 * form ends, so a *trial* compares the time from one entry to the next, with the network and
 * without. */
#ifndef KPN_TRIALS_H
#define KPN_TRIALS_H

#include "arith.h"
#include <stdbool.h>

struct trials {
  uint64_t asked_at, ran_ns; /* of the last entry */
  uint64_t network_ns;       /* since the last trial */
  uint64_t network_ps;       /* for each round of the entry before this trial, up to the next */
  uint64_t resume_at;
  kpn_word rounds;  /* of the last entry */
  uint32_t entries; /* to the network, since the last trial */
  uint8_t stage, wins, losses;
};

/* At each entry, which adds the time of its run to `ran_ns`. True if it has to be sequential. */
bool kpn1_trials_ask(struct trials *, kpn_word rounds, uint64_t now);

#endif
