/* KPN_STATS and KPN_TRACE for the static runtime, under an operating system. */
#include "../settings.h"
#include "../sync.h"
#include "../trace.h"
#include "run.h"
#include <inttypes.h>
#include <stdio.h>

struct core_record {
  _Alignas(CACHE_LINE) struct trace_lane lane;
  bool is_firing;
  uint64_t started_at, waiting_since, waited_ns;
};

/* The token's holder sets it up. */
struct records {
  bool traced;
  uint64_t started_at, batch_units;
  _Alignas(CACHE_LINE) struct lock lock; /* for the trace and what follows */
  uint64_t units_not_run;                /* of the batch that took an exit */
  struct core_record *cores;             /* mapped for the first trace */
} kpn1_records;

void kpn1_static_note_run(const struct run *run) {
  struct records *records = &kpn1_records;
  records->started_at = kpn1_port_now();
  if (kpn1_settings()->trace && !records->cores)
    records->cores = kpn1_port_map(MAX_WORKERS * sizeof *records->cores);
  records->traced = kpn1_settings()->trace && records->cores;
  if (!records->traced)
    return;
  records->batch_units = run->batch_units;
  records->units_not_run = 0;
  atomic_store_explicit(&records->lock.state, 0, memory_order_relaxed); /* if a run was unwound */
  for (kpn_word core = 0; core < run->mapping->cores; core++)
    records->cores[core] = (struct core_record){0};
  kpn1_trace_begin(run->network, records->started_at);
}

void kpn1_static_note_firing(unsigned core) {
  if (!kpn1_records.traced)
    return;
  struct core_record *own = &kpn1_records.cores[core];
  own->is_firing = true;
  own->waited_ns = 0;
  own->started_at = kpn1_port_now();
}

void kpn1_static_note_wait(unsigned core, bool is_over) {
  if (!kpn1_records.traced)
    return;
  struct core_record *own = &kpn1_records.cores[core];
  if (!own->is_firing)
    own->lane.stalled = true;
  else if (is_over)
    own->waited_ns += kpn1_port_now() - own->waiting_since;
  else
    own->waiting_since = kpn1_port_now();
}

void kpn1_static_record_firing(unsigned core, kpn_word task, const struct kpn_firing *firing,
                               kpn_word result) {
  struct records *records = &kpn1_records;
  if (!records->traced)
    return;
  struct core_record *own = &records->cores[core];
  uint64_t now = kpn1_port_now();
  own->is_firing = false;
  kpn1_lock(&records->lock, ROLE_ANY);
  if (task == 0 && result != KPN_PAUSED && result != KPN_FAILED)
    records->units_not_run = firing->units - firing->units_begun;
  kpn1_trace_firing(&own->lane, (struct traced_firing){
                                    .task = task,
                                    .units = firing->units,
                                    .batch = firing->first / records->batch_units,
                                    .started_at = own->started_at,
                                    .ended_at = now,
                                    .waited_ns = own->waited_ns,
                                    .busy_ns = now - own->started_at - own->waited_ns,
                                });
  kpn1_unlock(&records->lock);
}

static void write_stats(const struct run *run) {
  const char *path = kpn1_port_variable("KPN_STATS");
  const char *end = run->failed ? "failed" : run->outcome ? "exit" : "limit";
  char line[256];
  int length = snprintf(line, sizeof line,
                        "run tasks=%" PRIuPTR " workers=%" PRIuPTR " batches=%" PRIuPTR
                        " units=%" PRIuPTR " end=%s line=%" PRIuPTR " ns=%" PRIu64 "\n",
                        run->network->task_count, run->in_turn ? 1 : run->mapping->cores,
                        run->committed, run->issued, end, run->network->site->line,
                        run->in_turn ? 0 : kpn1_port_now() - kpn1_records.started_at);
  if (path)
    kpn1_port_append(path, line, length);
}

void kpn1_static_record_run(const struct run *run) {
  if (kpn1_settings()->stats && run->committed)
    write_stats(run);
  if (run->in_turn || !kpn1_records.traced)
    return;
  bool in_strips = run->flags & KPN_TASK_STRIPS;
  uint64_t units = run->issued - (in_strips ? 0 : kpn1_records.units_not_run);
  kpn1_trace_end((struct traced_run){.workers = run->mapping->cores,
                                     .units = units,
                                     .iterations = in_strips ? 1 : units,
                                     .ended_at = kpn1_port_now()});
}
