/* What the program's own allocations may add to a run. The plain build holds one iteration's; a
 * network holds those of every unit in flight. */
#ifndef KPN_HEAP_H
#define KPN_HEAP_H

#include "abi.h"
#include "arith.h"
#include <stdbool.h>

/* No batch can stop half way, so it must be small where sizes may jump without warning. */
enum { MOST_UNFORESEEN_UNITS = 64 };

/* What a run may take, by the caps and by the limits of the process. */
struct allowance {
  uint64_t bytes;   /* for slots and heap together */
  uint64_t helpers; /* whose stacks and malloc arenas fit */
  kpn_word units;   /* in the whole run; 0 if it has to be declined */
};

/* `mapped_bytes` are the runtime's already, and it will use them again. */
struct allowance kpn1_allowance(const struct kpn_network *, uint64_t stack_bytes,
                                uint64_t mapped_bytes);

/* The most heap that so many batches hold, if they have `units` together. */
static inline uint64_t heap_of(struct kpn_heap heap, uint64_t batches, uint64_t units) {
  return plus(times(heap.scratch_bytes, batches), times(heap.passed_bytes, units));
}

/* The units, maybe 0, that each of so many batches can have within `budget`. */
static inline uint64_t heap_units(struct kpn_heap heap, uint64_t batches, uint64_t budget) {
  uint64_t share = budget / batches;
  if (share < heap.scratch_bytes)
    return 0;
  return heap.passed_bytes ? (share - heap.scratch_bytes) / heap.passed_bytes : UINT64_MAX;
}

#endif
