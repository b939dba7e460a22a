/* The timeline that KPN_TRACE asks for; docs/mapping.md gives its format.
 * Call these only if settings->trace is set, and one thread at a time. They may change errno. */
#ifndef KPN_TRACE_H
#define KPN_TRACE_H

#include "abi.h"
#include <stdbool.h>

/* One worker's row of the timeline. Starts as zeros. */
struct trace_lane {
  kpn_word thread;
  uint64_t fired_until;
  bool stalled; /* it has waited for work since */
};

struct traced_firing {
  kpn_word task, units;
  uint64_t batch, started_at, ended_at;
  uint64_t waited_ns; /* within it, for the batch before */
  uint64_t busy_ns;
};

struct traced_run {
  kpn_word workers;
  uint64_t units, iterations, ended_at;
  bool is_wavefront;
  uint64_t span;
};

void kpn1_trace_begin(const struct kpn_network *, uint64_t now);
/* Also records the stall before it, and the levels of the buffers on either side. */
void kpn1_trace_firing(struct trace_lane *, struct traced_firing);
/* Records the run's totals, and brings the file up to date. */
void kpn1_trace_end(struct traced_run);

#endif
