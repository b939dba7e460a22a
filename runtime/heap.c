#include "heap.h"
#include "port.h"
#include "settings.h"

enum {
  /* Under a limit on the process, slots with heap get this share of what is left, and helpers too.
   */
  HEADROOM_SHARES = 4,
  /* glibc gives each thread that allocates an arena, and maps twice its size to align it. */
  MALLOC_ARENA_BYTES = sizeof(void *) == 8 ? 128 << 20 : 2 << 20,
  MALLOC_OVERHEAD = 2, /* small blocks have headers, and large ones are whole pages */
};

/* --memory replaces the default cap, but KPN_MEMORY can still lower it. */
static uint64_t cap_of(const struct kpn_site *site) {
  const struct settings *settings = kpn1_settings();
  if (!site->most_bytes)
    return settings->memory_bytes;
  return min(site->most_bytes, settings->memory_requested ? settings->memory_bytes : SIZE_MAX / 4);
}

struct allowance kpn1_allowance(const struct kpn_network *network, uint64_t stack_bytes,
                                uint64_t mapped_bytes) {
  struct allowance allowance = {cap_of(network->site), MAX_WORKERS, network->limit};
  uint64_t headroom = kpn1_port_headroom(), share = headroom / HEADROOM_SHARES;
  if (headroom == UINT64_MAX)
    return allowance;
  kpn_word flags = 0;
  for (kpn_word task = 0; task < network->task_count; task++)
    flags |= network->tasks[task].flags;
  bool allocates = flags & KPN_TASK_ALLOCATES;
  allowance.bytes = min(allowance.bytes, max(share, mapped_bytes));
  allowance.helpers = share / max(plus(stack_bytes, allocates ? MALLOC_ARENA_BYTES : 0), 1);
  /* A failed malloc cannot be undone, so all that the run allocates must fit, freed or not. */
  uint64_t unit_bytes = plus(heap_of(network->heap, 1, 1), CACHE_LINE);
  uint64_t units = share / times(unit_bytes, MALLOC_OVERHEAD);
  if (flags & KPN_TASK_SIZES_VARY || (allocates && flags & KPN_TASK_STRIPS))
    allowance.units = 0;
  else if (allocates)
    allowance.units = min(allowance.units, units);
  return allowance;
}
