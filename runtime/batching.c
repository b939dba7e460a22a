#include "batching.h"

enum {
  IDEAL_NS = MICROSECONDS(150),       /* a firing costs about half a microsecond to schedule */
  BLOCKING_NS = MILLISECONDS(2),      /* and tens of them if its worker has to be woken */
  LOCK_TURN_NS = MICROSECONDS(4),     /* between firings, so that the lock is mostly free */
  CACHE_BOUND_NS = MICROSECONDS(40),  /* below this, scheduling costs more than cache misses */
  SHORTEST_NS = MICROSECONDS(12),     /* at either end of a run, where workers would stand idle */
  NS_PER_SAVED_BYTE = 4,              /* 3% at a copying speed of 8 GB/s */
  TILED_NS = MILLISECONDS(1),         /* enough for many tiles */
  TILED_UNITS = 16,                   /* a tile's data changes cores once for this many uses */
  LONGEST_CHUNK_NS = MILLISECONDS(8), /* streams through more than a core's caches hold */
  RUNS_WITHOUT_CHUNKS = 64,           /* after chunks that waited for each other */
  MOST_SERIAL_SHARE = 5,              /* with this fraction in serial tasks, it is a pipeline */
  UNMEASURED_UNITS = 1024,
  VARIED_BATCHES = 24,
};

static uint64_t units_in(const struct batching *batching, uint64_t ns) {
  return max(count_in(ns, batching->unit_ps), 1);
}

/* With shorter batches, many workers would queue for the scheduler's lock. */
static uint64_t uncontended_ns(const struct batching *batching) {
  return (uint64_t)(max(batching->workers, 2) - 2) * batching->tasks * LOCK_TURN_NS;
}

uint64_t kpn1_batching_ideal(const struct batching *batching) {
  if (!batching->unit_ps)
    return UNMEASURED_UNITS;
  if (batching->in_tiles)
    return clamp(units_in(batching, TILED_NS), TILED_UNITS, MAX_BATCH_UNITS);
  uint64_t units = units_in(batching, batching->blocks ? BLOCKING_NS : IDEAL_NS);
  if (batching->touched_bytes)
    units = clamp(BATCH_CACHE_BYTES / batching->touched_bytes, units_in(batching, CACHE_BOUND_NS),
                  units);
  units = max(units, units_in(batching, times(batching->saved_bytes, NS_PER_SAVED_BYTE)));
  return min(max(units, units_in(batching, uncontended_ns(batching))), MAX_BATCH_UNITS);
}

/* One large batch for each worker gives it the same part of an array in every run, and keeps
 * neighbouring units off each other's cache lines. What is left evens out their times. */
static uint64_t chunk_size(const struct batching *batching, uint64_t end) {
  uint64_t share = (end + batching->workers - 1) / batching->workers;
  uint64_t left = share - share * batching->chunking.share / WHOLE_SHARE;
  if (duration_of(left, batching->unit_ps) < SHORTEST_NS / 3)
    left = 0;
  if (batching->in_tiles)
    return clamp(share - left, 1, min(kpn1_batching_ideal(batching), batching->most_units));
  return max(share - left, 1);
}

static bool has_chunks(const struct batching *batching, uint64_t end) {
  uint64_t share = end / batching->workers;
  return batching->chunking.share && duration_of(share, batching->unit_ps) <= LONGEST_CHUNK_NS &&
         times(share, batching->sent_bytes) <= BATCH_CACHE_BYTES;
}

/* UINT64_MAX if it is neither known nor expected. */
static uint64_t end_of(const struct batching *batching) {
  bool is_expected = batching->limit == UINT64_MAX &&
                     batching->issued < plus(batching->expected, batching->expected / 8);
  return is_expected ? max(batching->expected, batching->issued) : batching->limit;
}

uint64_t kpn1_batching_largest(const struct batching *batching) {
  uint64_t end = end_of(batching), ideal = kpn1_batching_ideal(batching);
  return end != UINT64_MAX && has_chunks(batching, end) ? max(ideal, chunk_size(batching, end))
                                                        : ideal;
}

uint64_t kpn1_batching_least(const struct batching *batching, uint64_t round_ps) {
  uint64_t ns = max(max(IDEAL_NS, uncontended_ns(batching)) / 2,
                    times(batching->saved_bytes, NS_PER_SAVED_BYTE));
  return clamp(count_in(ns, batching->unit_ps ? batching->unit_ps : round_ps), 1, MAX_BATCH_UNITS);
}

/* Batches grow from the start of a run and shrink towards its end, so that the pipeline fills and
 * empties quickly. */
static uint64_t adaptive_size(struct batching *batching) {
  if (!batching->unit_ps || batching->in_steps)
    return 1;
  uint64_t shortest = units_in(batching, plus(SHORTEST_NS, batching->saved_bytes / 2));
  uint64_t end = end_of(batching);
  if (end != UINT64_MAX && has_chunks(batching, end)) {
    if (batching->batches < batching->workers) {
      batching->chunks++;
      return chunk_size(batching, end);
    }
    shortest = shortest / 2 + 1;
  }
  uint64_t units = min(kpn1_batching_ideal(batching), max(shortest, 2 * batching->previous));
  if (batching->in_tiles)
    units = min(units, batching->most_units);
  if (batching->claim_units)
    units = min(units, max(batching->claim_units, shortest / 2 + 1));
  uint64_t share = (end - batching->issued) / batching->workers;
  units = min(units, max(shortest, share / 3));
  uint64_t least = max(min(batching->least_units, share), 1);
  return max(units / least, 1) * least;
}

kpn_word kpn1_batching_next(struct batching *batching) {
  static const uint8_t odd_sizes[] = {1, 2, 3, 1, 5, 2, 8, 1, 4, 13, 7};
  uint64_t units = batching->varied && batching->batches < VARIED_BATCHES
                       ? odd_sizes[(batching->variation + batching->batches) % sizeof odd_sizes]
                       : adaptive_size(batching);
  uint32_t chance = batching_chance(batching, batching->batches, UINT64_MAX);
  if (chance)
    units = odd_sizes[chance % sizeof odd_sizes];
  if (batching->heap_units)
    units = min(units, batching->heap_units);
  units = min(units, min(batching->capacity, batching->limit - batching->issued));
  batching->batches++;
  batching->issued += units;
  return batching->previous = units;
}

/* The sums count units and batches in 64ths, so that small counts decay smoothly. */
void kpn1_batching_observe(struct batching *batching, uint64_t units, uint64_t ns) {
  if (units == 0)
    return;
  batching->recent_ns += ns - batching->recent_ns / 8;
  batching->recent_units += 64 * units - batching->recent_units / 8;
  batching->recent_batches += 64 - batching->recent_batches / 8;
  batching->unit_ps = cost_of(64 * batching->recent_ns, batching->recent_units);
}

void kpn1_batching_observe_chunk(struct batching *batching, uint64_t ns, uint64_t elapsed_ns) {
  if (!batching->chunks)
    return;
  batching->chunks--;
  batching->longest_chunk_ns = max(batching->longest_chunk_ns, ns);
  batching->chunks_ended_ns = elapsed_ns;
}

struct chunking kpn1_batching_next_chunking(const struct batching *batching, uint64_t busy_ns,
                                            uint64_t serial_ns) {
  struct chunking last = batching->chunking;
  uint64_t longest = batching->longest_chunk_ns;
  if (batching->claim_units || serial_ns > busy_ns / MOST_SERIAL_SHARE)
    return (struct chunking){0};
  if (!last.share)
    return last.idle_runs ? (struct chunking){0, last.idle_runs - 1}
                          : (struct chunking){WHOLE_SHARE * 3 / 4, 0};
  /* They did not run side by side. Once may be chance. */
  if (batching->chunks_ended_ns > longest + longest / 2 + SHORTEST_NS)
    return last.idle_runs ? (struct chunking){0, RUNS_WITHOUT_CHUNKS}
                          : (struct chunking){last.share, 1};
  /* One that outlasts a worker's share leaves the others idle, as in a triangular nest. */
  if (longest * batching->workers > busy_ns + busy_ns / 24)
    return (struct chunking){max(last.share, 3) - 2, 0};
  return (struct chunking){min(last.share + (longest > 0), WHOLE_SHARE), 0};
}

/* Smaller batches meet less often. This settles where about one in eight has to wait. */
void kpn1_batching_observe_claims(struct batching *batching, uint64_t units, uint64_t distance) {
  uint64_t most = batching->claim_units;
  if (distance < batching->workers)
    batching->claim_units = max(min(most ? most : units, units) * 3 / 4, 1);
  else if (most && most <= units)
    batching->claim_units = most + most / 24 + 1;
}
