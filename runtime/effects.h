/* What a firing leaves in its slot besides data, under either mapping. */
#ifndef KPN_EFFECTS_H
#define KPN_EFFECTS_H

#include "abi.h"
#include <stdbool.h>

/* The result of an output call, for kpn1_replay. */
struct journal_entry {
  uint64_t result;
  int64_t error; /* or KPN_ERRNO_UNSET */
};

enum { MAX_STAMP = 8 };

/* The place in program order at which errno was set. */
struct stamp {
  kpn_word length, words[MAX_STAMP];
};

static inline bool stamp_precedes(const kpn_word *words, kpn_word length,
                                  const struct stamp *other) {
  for (kpn_word i = 0; i < length && i < other->length; i++)
    if (words[i] != other->words[i])
      return words[i] < other->words[i];
  return length < other->length;
}

static inline void stamp_set(struct stamp *stamp, const kpn_word *words, kpn_word length) {
  for (stamp->length = length; length--;)
    stamp->words[length] = words[length];
}

/* Batches commit in order, but a later strip of an earlier nest comes first in the program. `nest`
 * is the place of the latest one that has set errno. */
static inline void commit_errno(int *error, kpn_word *nest, int of_batch, const struct stamp *at,
                                bool in_strips) {
  if (of_batch == KPN_ERRNO_UNSET)
    return;
  kpn_word own = in_strips && at->length ? at->words[1] : 0;
  if (own >= *nest) {
    *error = of_batch;
    *nest = own;
  }
}

#endif
