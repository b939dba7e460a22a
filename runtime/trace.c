/* Events gather in a buffer of fixed size. Each flush writes over the file's last line and ends
 * with that line again, so the file is whole JSON however the program ends. */
#include "trace.h"
#include "arith.h"
#include "port.h"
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

struct task_totals {
  uint64_t fired, busy_ns;
};

struct trace {
  char *text; /* null if there is no memory for it */
  size_t length;
  uint64_t flushed_bytes;
  kpn_word process;

  /* Of the current run. */
  const struct kpn_network *network; /* null if it has too many tasks */
  uint64_t started_at;
  struct task_totals tasks[MOST_TASKS];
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

/* The batches that all tasks before `end` have fired, apart from those that `passes` names. */
static uint64_t fired_before(const struct trace *trace, kpn_word end, kpn_word passes) {
  uint64_t fired = UINT64_MAX;
  for (kpn_word task = end; task-- > 0; passes >>= 1)
    fired = passes & 1 ? fired : min(fired, trace->tasks[task].fired);
  return fired;
}

/* Names count the tasks from 1, as the remarks and the sidecar do. */
static void add_levels(const struct trace *trace, kpn_word task, uint64_t now) {
  const struct kpn_task *tasks = trace->network->tasks;
  kpn_word count = trace->network->task_count;
  add(",{\"cat\":\"buffer\",\"ph\":\"C\",\"pid\":%" PRIuPTR ",\"ts\":" TIME
      ",\"name\":\"batches\",\"args\":{\"in flight\":%" PRIu64,
      trace->process, TIME_PARTS(now), trace->tasks[0].fired - fired_before(trace, count, 0));
  for (kpn_word reader = max(task, 1); reader < count; reader++) {
    add(",\"for task%" PRIuPTR "\":%" PRIu64, reader + 1,
        fired_before(trace, reader, tasks[reader].passes) - trace->tasks[reader].fired);
    if (reader > task && !tasks[reader].passes &&
        (reader + 1 == count || !tasks[reader + 1].passes))
      break;
  }
  add("}}\n");
}

void kpn1_trace_begin(const struct kpn_network *network, uint64_t now) {
  struct trace *trace = &kpn1_trace;
  if (!trace->text)
    trace->text = kpn1_port_map(BUFFER_BYTES);
  trace->length = 0; /* an abandoned run may have left half an event */
  trace->process = kpn1_port_process_id();
  trace->network = network->task_count <= MOST_TASKS ? network : NULL;
  trace->started_at = now;
  for (kpn_word task = 0; trace->network && task < network->task_count; task++)
    trace->tasks[task] = (struct task_totals){0};
}

void kpn1_trace_firing(struct trace_lane *lane, struct traced_firing firing) {
  struct trace *trace = &kpn1_trace;
  if (!trace->network)
    return;
  trace->tasks[firing.task].fired++;
  trace->tasks[firing.task].busy_ns += firing.busy_ns;
  if (!has_room(trace, MOST_DETAIL_BYTES))
    return;
  if (!lane->thread)
    lane->thread = kpn1_port_thread_id();
  if (lane->stalled) {
    add_span("stall", lane->thread, max(lane->fired_until, trace->started_at), firing.started_at);
    add("\"name\":\"stall\"}\n");
  }
  lane->stalled = false;
  lane->fired_until = firing.ended_at;
  add_span("firing", lane->thread, firing.started_at, firing.ended_at);
  add("\"name\":\"task%" PRIuPTR "\",\"args\":{\"batch\":%" PRIu64 ",\"units\":%" PRIuPTR
      ",\"waited_ns\":%" PRIu64 "}}\n",
      firing.task + 1, firing.batch, firing.units, firing.waited_ns);
  add_levels(trace, firing.task, firing.ended_at);
}

void kpn1_trace_end(struct traced_run run) {
  struct trace *trace = &kpn1_trace;
  const struct kpn_network *network = trace->network;
  if (!network || !has_room(trace, MOST_BYTES))
    return;
  add_span("run", kpn1_port_thread_id(), trace->started_at, run.ended_at);
  add("\"name\":\"run\",\"args\":{\"network\":\"%08" PRIxPTR "\",\"line\":%" PRIuPTR
      ",\"workers\":%" PRIuPTR ",\"units\":%" PRIu64 ",\"iterations\":%" PRIu64,
      network->site->identity, network->site->line, run.workers, run.units, run.iterations);
  if (run.is_wavefront)
    add(",\"wavefront\":{\"span\":%" PRIu64 ",\"skew\":%" PRIuPTR "}", run.span, network->skew);
  for (kpn_word task = 0; task < network->task_count; task++)
    add("%s%" PRIu64, task ? "," : ",\"busy_ns\":[", trace->tasks[task].busy_ns);
  add("]}}\n");
  flush(trace);
}
