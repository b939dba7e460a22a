/* The timeline that KPN_TRACE asks for; docs/mapping.md gives its format.
 * Call these only if settings->trace is set, and one thread at a time. They may change errno. */
#ifndef KPN_TRACE_H
#define KPN_TRACE_H

#include "run.h"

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
};

void kpn1_trace_begin(void);
/* Also records the stall before it, and the levels of the buffers on either side. */
void kpn1_trace_firing(const struct run *, struct trace_lane *, struct traced_firing);
/* Records the run's totals, and brings the file up to date. */
void kpn1_trace_end(const struct run *, uint64_t now);

#endif
