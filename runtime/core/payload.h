/* What a batch carries through the tasks, and all that is done to it apart from scheduling. The
 * hosted scheduler and the static one each decide where a batch's buffers lie and who fires it
 * when, and leave the rest to these functions. None of them synchronises. */
#ifndef KPN_CORE_PAYLOAD_H
#define KPN_CORE_PAYLOAD_H

#include "system.h"

/* The result of an output call, for kpn1_replay. */
struct journal_entry {
  uint64_t result;
  int64_t error; /* or KPN_ERRNO_UNSET */
};

/* The place in program order at which errno was set. */
struct stamp {
  kpn_word length, words[KPN_MOST_STAMP_WORDS];
};

/* It starts a slot, so that a firing leads to its slot. */
struct payload {
  struct kpn_firing firing;
  kpn_word tasks_fired;    /* of those that pass none */
  kpn_word units_prepared; /* the most that the slot has held in this run; starts at 0 */
  kpn_word units_filled;   /* the same before this batch */
  kpn_word fp_flags;
  struct journal_entry *journal;
  kpn_word journalled;
  int error;          /* the errno that the batch leaves, or KPN_ERRNO_UNSET */
  struct stamp stamp; /* of `error` */
};

/* Where a kpn_buffer is during a run. */
struct placement {
  char *start;        /* of the room for its first batch */
  kpn_word bytes;     /* of one batch's room, if they follow each other */
  kpn_word next, end; /* the next batch's room, and where they wrap round, from `start` */
  char *state;        /* the origin, or where it has moved to */
  char *pristine;     /* WRITTEN_BACK: the bytes as the run found it */
  char *last;         /* COPY_OUT: the latest committed copy, or null */
};

/* What the committed batches leave in the calling thread. */
struct effects {
  kpn_word fp_flags;
  int error;
  kpn_word error_nest; /* in strips, the place of the latest nest that has set errno */
};

/* The words of kpn_network.state. */
enum { NETWORK_JOURNAL, NETWORK_LEAVE, NETWORK_ITERATIONS };

/* ---- payload.c ---- */

/* The scheduler has set the firing's units and each view's base. */
void kpn1_begin_batch(const struct kpn_network *, struct payload *);
void kpn1_begin_firing(const struct kpn_network *, const struct placement *, struct payload *,
                       kpn_word task);
void kpn1_end_firing(const struct kpn_network *, struct payload *, kpn_word task);
/* Batches commit in order. */
void kpn1_commit_batch(const struct kpn_network *, struct placement *, const struct payload *,
                       struct effects *);
/* For the first batch that failed. If that leaves network->pending above 0, the journal has to stay
 * where it is until the last kpn1_replay calls `leave`. */
void kpn1_undo_batch(struct kpn_network *, const struct placement *, const struct payload *,
                     void (*leave)(struct kpn_network *));

/* ---- copies.c: at either end of a run ---- */

void kpn1_open_copies(const struct kpn_network *, const struct placement *);
void kpn1_close_copies(const struct kpn_network *, const struct placement *);

#endif
