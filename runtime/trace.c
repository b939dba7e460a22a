/* Events gather in a buffer of fixed size. Each flush writes over the file's last line and ends
 * with that line again, so the file is whole JSON however the program ends. */
#include "trace.h"
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum {
  BUFFER_BYTES = 64 << 10,
  LONGEST_EVENTS = 8 << 10, /* what one call adds: a firing's events, or a run's */
  MOST_TASKS = 256,         /* whose totals fit in that */
  /* The totals, which the mapper reads, go on long after the details have filled their share. */
  MOST_DETAIL_BYTES = 64 << 20,
  MOST_BYTES = 128 << 20,
};

#define FIRST_LINES                                                                                \
  "{\"otherData\":{\"format\":\"kpn-trace\",\"version\":1,\"simulated\":false},\n"                 \
  "\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n"                                                 \
  "{\"name\":\"process_name\",\"ph\":\"M\",\"pid\":0,\"args\":{\"name\":\"kpn\"}}\n"
#define LAST_LINE "]}\n"

/* The format counts in microseconds, and %f would follow the program's locale. */
#define TIME "%" PRIu64 ".%03u"
#define TIME_PARTS(ns) (ns) / 1000, (unsigned)((ns) % 1000)

struct trace {
  char *text; /* null if there is no memory for it */
  size_t length;
  uint64_t flushed_bytes;
  kpn_word process;
} kpn1_trace;

__attribute__((format(printf, 1, 2))) static void add(const char *format, ...) {
  struct trace *trace = &kpn1_trace;
  va_list values;
  va_start(values, format);
  size_t room = BUFFER_BYTES - trace->length;
  trace->length += min(vsnprintf(trace->text + trace->length, room, format, values), room - 1);
  va_end(values);
}

static void flush(struct trace *trace) {
  const char *path = kpn1_port_variable("KPN_TRACE");
  add(LAST_LINE);
  if (path)
    kpn1_port_extend(path, (struct port_extension){.afresh = trace->flushed_bytes == 0,
                                                   .head = FIRST_LINES,
                                                   .head_bytes = sizeof FIRST_LINES - 1,
                                                   .overlap = sizeof LAST_LINE - 1,
                                                   .text = trace->text,
                                                   .bytes = trace->length});
  trace->flushed_bytes += trace->length;
  trace->length = 0;
}

static bool has_room(struct trace *trace, uint64_t most_bytes) {
  if (!trace->text || trace->flushed_bytes >= most_bytes)
    return false;
  if (trace->length + LONGEST_EVENTS > BUFFER_BYTES)
    flush(trace);
  return true;
}

static void add_span(const char *category, kpn_word thread, uint64_t from, uint64_t to) {
  add(",{\"cat\":\"%s\",\"ph\":\"X\",\"pid\":%" PRIuPTR ",\"tid\":%" PRIuPTR ",\"ts\":" TIME
      ",\"dur\":" TIME ",",
      category, kpn1_trace.process, thread, TIME_PARTS(from), TIME_PARTS(to - from));
}

/* Names count the tasks from 1, as the remarks and the sidecar do. */
static void add_levels(const struct ring *ring, kpn_word task, uint64_t now) {
  add(",{\"cat\":\"buffer\",\"ph\":\"C\",\"pid\":%" PRIuPTR ",\"ts\":" TIME
      ",\"name\":\"batches\",\"args\":{\"in flight\":%" PRIu64,
      kpn1_trace.process, TIME_PARTS(now), ring->cursors[0].next - ring->tail);
  for (kpn_word reader = max(task, 1); reader <= task + 1 && reader < ring->task_count; reader++)
    add(",\"for task%" PRIuPTR "\":%" PRIu64, reader + 1,
        ring->cursors[reader - 1].done - ring->cursors[reader].done);
  add("}}\n");
}

void kpn1_trace_begin(void) {
  struct trace *trace = &kpn1_trace;
  if (!trace->text)
    trace->text = kpn1_port_map(BUFFER_BYTES);
  trace->length = 0; /* an abandoned run may have left half an event */
  trace->process = kpn1_port_process_id();
}

void kpn1_trace_firing(const struct run *run, struct trace_lane *lane,
                       struct traced_firing firing) {
  if (!has_room(&kpn1_trace, MOST_DETAIL_BYTES))
    return;
  if (!lane->thread)
    lane->thread = kpn1_port_thread_id();
  if (lane->stalled) {
    add_span("stall", lane->thread, max(lane->fired_until, run->started_at), firing.started_at);
    add("\"name\":\"stall\"}\n");
  }
  lane->stalled = false;
  lane->fired_until = firing.ended_at;
  add_span("firing", lane->thread, firing.started_at, firing.ended_at);
  add("\"name\":\"task%" PRIuPTR "\",\"args\":{\"batch\":%" PRIu64 ",\"units\":%" PRIuPTR
      ",\"waited_ns\":%" PRIu64 "}}\n",
      firing.task + 1, firing.batch, firing.units, firing.waited_ns);
  add_levels(&run->ring, firing.task, firing.ended_at);
}

void kpn1_trace_end(const struct run *run, uint64_t now) {
  const struct kpn_network *network = run->network;
  if (network->task_count > MOST_TASKS || !has_room(&kpn1_trace, MOST_BYTES))
    return;
  add_span("run", kpn1_port_thread_id(), run->started_at, now);
  add("\"name\":\"run\",\"args\":{\"network\":\"%08" PRIxPTR "\",\"line\":%" PRIuPTR
      ",\"workers\":%u,\"units\":%" PRIu64 ",\"iterations\":%" PRIu64,
      network->site->identity, network->site->line, kpn1_workers_helpers() + 1, run->units,
      run->in_strips ? run->rounds : run->units);
  if (run->batching.in_tiles)
    add(",\"wavefront\":{\"span\":%" PRIu64 ",\"skew\":%" PRIuPTR "}",
        atomic_load_explicit(&run->wavefront.span, memory_order_relaxed), network->skew);
  for (kpn_word task = 0; task < network->task_count; task++)
    add("%s%" PRIu64, task ? "," : ",\"busy_ns\":[", run->loads[task].busy_ns);
  add("]}}\n");
  flush(&kpn1_trace);
}
