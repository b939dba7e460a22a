/* What an operating system has to say about a run of the static runtime. */
#include "../exposure.h"
#include "../heap.h"
#include "../settings.h"
#include "run.h"
#include <errno.h>

/* The window is fixed, so only the batches can shrink, and only before the run. */
static bool fit_memory(struct run *run) {
  struct kpn_network *network = run->network;
  const struct kpn_mapping *mapping = run->mapping;
  struct allowance allowance = kpn1_allowance(network, kpn1_static_stack_bytes(), 0);
  uint64_t scratch = times(network->heap.scratch_bytes, mapping->cores);
  if (allowance.helpers + 1 < mapping->cores || scratch > allowance.bytes)
    return false;
  uint64_t units = heap_units((struct kpn_heap){.passed_bytes = network->heap.passed_bytes},
                              mapping->window, allowance.bytes - scratch);
  /* Nothing measures sizes that vary, so a cap that someone has asked for could not be kept. */
  bool is_capped = network->site->most_bytes || kpn1_settings()->memory_requested;
  if (run->flags & KPN_TASK_PASSES_VARIED)
    units = is_capped ? 0 : min(units, MOST_UNFORESEEN_UNITS);
  run->batch_units = min(run->batch_units, units);
  network->limit = allowance.units;
  return run->batch_units && network->limit;
}

bool kpn1_static_admit(struct run *run) {
  bool admitted = kpn1_streams_open(run->network, run->flags & KPN_TASK_MAY_FAIL) &&
                  kpn1_exposure_is_safe(run->network, NULL) && fit_memory(run);
  errno = run->effects.error; /* a task may read it through a pointer */
  return admitted;
}
