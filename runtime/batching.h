/* How many units the next batch gets: a pure function of what earlier batches took. */
#ifndef KPN_BATCHING_H
#define KPN_BATCHING_H

#include "arith.h"
#include <stdbool.h>

enum {
  MAX_BATCH_UNITS = 1 << 17,
  WHOLE_SHARE = 32,
  BATCH_CACHE_BYTES = 256 << 10, /* several batches in flight should still fit in L2 */
};

/* Where there is no pipeline to fill, each worker's first batch is a large one, its *chunk*. */
struct chunking {
  uint8_t share;     /* in WHOLE_SHARE-ths of a worker's part of the run; 0 for none */
  uint8_t idle_runs; /* before they are tried again */
};

struct batching {
  /* Set before the run. */
  unsigned workers, tasks;
  uint64_t capacity;    /* of a slot, in units */
  uint64_t limit;       /* UINT64_MAX if there is none */
  uint64_t expected;    /* a guess at the units in the run, or 0 */
  uint64_t sent_bytes;  /* that a slot reserves for each unit */
  uint64_t saved_bytes; /* copied once per batch */
  uint64_t least_units; /* batches are multiples of this where they can be; or 0 */
  bool in_tiles;        /* of a wavefront, which reuses a tile's data for each unit in the batch */
  bool in_steps;        /* a batch's second unit would hold the next batch back for a whole one */
  bool blocks;          /* the workers sleep between batches */
  bool varied;          /* start with small odd sizes, to exercise the boundaries */
  uint64_t variation;   /* which ones */
  uint64_t seed;        /* if not 0, they go on for longer and follow this */
  struct chunking chunking;

  uint64_t unit_ps;       /* 0 until known */
  uint64_t most_units;    /* in_tiles: what the wavefront allows now */
  uint64_t heap_units;    /* the most whose allocations fit, or 0 */
  uint64_t claim_units;   /* the most that keep batches clear of each other's claims, or 0 */
  uint64_t touched_bytes; /* per unit; 0 until known */

  uint64_t batches, issued;                           /* so far */
  uint64_t previous;                                  /* the size of the last batch issued */
  uint64_t chunks, longest_chunk_ns, chunks_ended_ns; /* chunks in flight, and what those took */
  uint64_t recent_ns, recent_units, recent_batches;   /* decaying sums */
};

/* The size that batches settle at in a long run, whatever the capacity. */
uint64_t kpn1_batching_ideal(const struct batching *);
/* The same, or a chunk. */
uint64_t kpn1_batching_largest(const struct batching *);
/* With fewer, scheduling would show, whatever memory they take. `round_ps` serves until a unit has
 * been measured. */
uint64_t kpn1_batching_least(const struct batching *, uint64_t round_ps);
/* At least 1. The limit must not have been reached. */
kpn_word kpn1_batching_next(struct batching *);
void kpn1_batching_observe(struct batching *, uint64_t units, uint64_t ns);
/* For the same batch, which has ended `elapsed_ns` into the run. */
void kpn1_batching_observe_chunk(struct batching *, uint64_t ns, uint64_t elapsed_ns);
/* A batch of `units` had to wait for the one `distance` before it. */
void kpn1_batching_observe_claims(struct batching *, uint64_t units, uint64_t distance);

/* For the next run, after one with `busy_ns` of work, `serial_ns` of it in serial tasks. */
struct chunking kpn1_batching_next_chunking(const struct batching *, uint64_t busy_ns,
                                            uint64_t serial_ns);

/* A number that the seed fixes for each firing of an early batch; otherwise 0. */
static inline uint32_t batching_chance(const struct batching *batching, uint64_t batch,
                                       uint64_t task) {
  const uint64_t odd = 0x9e3779b97f4a7c15, seeded_batches = 2048;
  uint64_t mixed =
      (((batching->seed * odd + batching->variation) * odd + batch) * odd + task) * odd;
  return batching->seed && batch < seeded_batches ? (mixed ^ mixed >> 29) * odd >> 32 | 1 << 31 : 0;
}

/* The work in a recent batch. */
static inline uint64_t batching_typical_ns(const struct batching *batching) {
  return batching->recent_ns * 64 / max(batching->recent_batches, 1);
}

#endif
