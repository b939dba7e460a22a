/* What the environment and the machine allow. Read once; needs the token. */
#ifndef KPN_SETTINGS_H
#define KPN_SETTINGS_H

#include "abi.h"
#include <stdbool.h>

enum { MAX_WORKERS = 128, MAX_SLOTS = 1 << 16 };

struct settings {
  uint64_t seed;    /* of batch sizes and delays, or 0 */
  unsigned workers; /* counts the caller; 0 means the original loop */
  unsigned cores;
  uint64_t memory_bytes;
  uint64_t slots; /* by KPN_SLOTS, if slots_requested */
  bool stats, trace;
  bool totals;            /* KPN_STATS gets a line for each loop, and none for each run */
  bool force;             /* every site counts as KPN_SITE_FORCED */
  bool workers_requested; /* by KPN_WORKERS, which overrides affinity and quota */
  bool memory_requested, slots_requested;
  bool loaded, workers_final;
};

const struct settings *kpn1_settings(void);
/* Also applies the CPU quota, which takes too long to read for a program that never needs it. */
const struct settings *kpn1_final_settings(void);

#endif
