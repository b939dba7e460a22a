/* The contract between the pass and the static runtime, on top of ../abi.h.
 *
 * Every core goes through the same *positions*: for each step, each task in turn. At step s, task t
 * has batch s - lag, and the core that its pattern names fires it. A firing only ever waits for
 * lower positions, so no core waits for ever.
 *
 * A *standalone* network has taken the place of its loop, so its runs are never declined. It has an
 * arena of its own, and where it cannot have its cores the caller fires everything in turn. */
#ifndef KPN_STATIC_MAPPING_H
#define KPN_STATIC_MAPPING_H

#include "../abi.h"
#include "kpn_port.h"

/* A task fires batch b once `task` has finished every batch up to b - distance. */
struct kpn_wait {
  kpn_word task, distance;
};

enum {
  KPN_PLACING_UNAWAITED = 1, /* no other core waits for it */
  KPN_PLACING_PLAIN = 2,     /* its firings need no copies and no errno, and no task may fail */
};

/* Tables start so many words from kpn_mapping.tasks. */
struct kpn_placing {
  kpn_word lag;    /* 0 for task 0, and never less than that of a task that it follows */
  kpn_word length; /* of the pattern */
  kpn_word start;  /* of the pattern; batch b runs on its core b % length */
  kpn_word wait_count, waits;
  kpn_word absent; /* bit c is set only if the pattern has no core that is c modulo 32 */
  kpn_word flags;
};

/* Follows the loop's kpn_site in memory. Task 0 has one core, a CALLER task core 0, and every core
 * has a firing unless it is absent from all tasks. */
struct kpn_mapping {
  kpn_word cores;
  kpn_word window;      /* batches in flight; more than any lag */
  kpn_word slots;       /* the window, and one more for a wavefront */
  kpn_word period;      /* a multiple of `slots` and of each length, from 2 * slots to 2^30 */
  kpn_word batch_units; /* fewer if the arena cannot hold them */
  kpn_word least_units; /* a loop with no more to go stays sequential */
  kpn_word arena_bytes;
  /* A table of the batches that each buffer holds, or 0 for state that is not saved. Buffers
   * that a batch's start or its commit touches have one for each slot. */
  kpn_word capacities;
  struct kpn_placing tasks[];
};

static inline const kpn_word *table_at(const struct kpn_mapping *mapping, kpn_word start) {
  return (const kpn_word *)mapping->tasks + start;
}

/* The pass defines it, as large as any other network of the program needs. */
extern _Alignas(64) char kpn1_static_arena[];

/* A statically mapped network calls these in place of their namesakes in ../abi.h. */
kpn_word kpn1_static_ask(struct kpn_site *, struct kpn_gate *, kpn_word remaining);
kpn_word kpn1_static_run(struct kpn_network *);
kpn_word kpn1_static_run_alone(struct kpn_network *); /* if it is standalone */

#endif
