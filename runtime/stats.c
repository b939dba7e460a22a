/* The lines that KPN_STATS asks for. */
#include "run.h"
#include "totals.h"
#include <inttypes.h>
#include <stdio.h>

void kpn1_write_stats(const struct run *run, uint64_t now) {
  static const char ends[][8] = {
      [RUN_EXIT] = "exit", [RUN_LIMIT] = "limit", [RUN_PAUSED] = "paused", [RUN_FAILED] = "failed"};
  const char *path = kpn1_port_variable("KPN_STATS");
  if (!path || run->ring.tail == 0)
    return;
  char line[2048];
  size_t length =
      snprintf(line, sizeof line,
               "run tasks=%" PRIuPTR " workers=%u batches=%" PRIu64 " units=%" PRIu64
               " end=%s line=%" PRIuPTR " ns=%" PRIu64 " busy_ns=",
               run->ring.task_count, kpn1_workers_helpers() + 1, run->ring.tail, run->units,
               ends[run->end], run->network->site->line, now - run->started_at);
  for (kpn_word task = 0; task < run->ring.task_count && length + 32 < sizeof line; task++)
    length += snprintf(line + length, 32, "%" PRIu64 ",", run->loads[task].busy_ns);
  line[length - 1] = '\n';
  kpn1_port_append(path, line, length);
}

void kpn1_write_loop_stats(const struct totals *totals, bool is_final) {
  static const char delays[NO_DELAY][16] = {
      [DELAY_PROBE] = "probe",
      [DELAY_SHORT_ENTRY] = "short-entry",
      [DELAY_FIRST_THREAD] = "first-thread",
      [DELAY_BRIEF_RUNS] = "brief-runs",
      [DELAY_NO_GAIN] = "no-gain",
      [DELAY_BUSY_MACHINE] = "busy-machine",
      [DELAY_REFUSED] = "refused",
      [DELAY_UNDONE] = "undone",
      [DELAY_LEFT_OVER] = "left-over",
      [DELAY_NO_FREE_WORKER] = "no-free-worker",
      [DELAY_ONE_CORE] = "one-core",
  };
  const char *path = kpn1_port_variable("KPN_STATS");
  if (!path)
    return;
  char line[4096]; /* the numbers take half of it at most */
  size_t length =
      snprintf(line, sizeof line,
               "loop id=%" PRIuPTR ".%" PRIxPTR " final=%d entries=%" PRIu64 " runs=%" PRIu64
               " failed=%" PRIu64 " iterations=%" PRIu64 " workers=%u ns=%" PRIu64
               " outermost_ns=%" PRIu64 " serial=%" PRIu64 " busy_ns=",
               kpn1_port_process_id(), (uintptr_t)totals, is_final, totals->entries, totals->runs,
               totals->failed_runs, totals->units, totals->workers, totals->run_ns,
               totals->outermost_ns, totals->serial_tasks);
  for (unsigned task = 0; task < totals->task_count; task++)
    length += snprintf(line + length, 32, "%s%" PRIu64, task ? "," : "", totals->busy_ns[task]);
  for (enum delay delay = 0; delay < NO_DELAY; delay++)
    if (totals->delayed_ns[delay])
      length +=
          snprintf(line + length, 48, " why-%s=%" PRIu64, delays[delay], totals->delayed_ns[delay]);
  const char *refusal = totals->refusal, *description = totals->site->description;
  length += snprintf(line + length, sizeof line - length, "\t%s\t%s", refusal ? refusal : "",
                     description ? description : "");
  length = min(length, sizeof line - 1);
  line[length] = '\n';
  kpn1_port_append(path, line, length + 1);
}
