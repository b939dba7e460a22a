/* The line that KPN_STATS asks for. */
#include "run.h"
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
