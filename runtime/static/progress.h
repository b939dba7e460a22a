/* All synchronisation of the static runtime. Each word has one writer, so loads and stores suffice.
 * Counters wrap round, and are only compared with others that are near. */
#ifndef KPN_STATIC_PROGRESS_H
#define KPN_STATIC_PROGRESS_H

#include "kpn_port.h"
#include <stdatomic.h>

#ifdef __linux__
#define KEEP_COHERENT(hook) ((void)0)
#else
#pragma weak kpn_port_clean_cache
#pragma weak kpn_port_invalidate_cache
#define KEEP_COHERENT(hook) (hook ? hook() : (void)0)
#endif

struct counter {
  _Atomic uint32_t value;
};

static inline bool is_after(uint32_t a, uint32_t b) { return (int32_t)(a - b) > 0; }

/* Pairs with the release in `publish`. */
static inline bool has_passed(struct counter *counter, uint32_t position) {
  return is_after(atomic_load_explicit(&counter->value, memory_order_acquire), position);
}

/* Whoever sees it also sees what this core did before. */
static inline void publish(struct counter *counter, uint32_t position) {
  KEEP_COHERENT(kpn_port_clean_cache);
  atomic_store_explicit(&counter->value, position, memory_order_release);
  kpn_port_wake();
}

/* False if `over` passed 0 first, or the port ended the job. */
static inline bool await(struct counter *counter, uint32_t position, struct counter *over,
                         unsigned core) {
  /* Once for the counter, and once more for what it announces. */
  for (bool is_there = false;;) {
    KEEP_COHERENT(kpn_port_invalidate_cache);
    if (is_there)
      return true;
    is_there = has_passed(counter, position);
    if (!is_there && (has_passed(over, 0) || !kpn_port_wait(core)))
      return false;
  }
}

#endif
