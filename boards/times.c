/* Adds up the times of a program that was compiled with --record-times, for --times. */
#include "../runtime/static/kpn_port.h"
#include "kpn_board.h"

#ifndef KPN_BOARD_TIMED_TASKS
#define KPN_BOARD_TIMED_TASKS 16 /* for each core; later ones are not recorded */
#endif

/* Only its own core writes a row, so no read-modify-write is needed. */
static struct row {
  const struct kpn_timed_task *task;
  uint32_t units, iterations;
  uint64_t ticks;
} rows[KPN_BOARD_CORES][KPN_BOARD_TIMED_TASKS];

uint32_t kpn_port_ticks(void) { return kpn_board_ticks(); }

void kpn_port_time_firing(const struct kpn_timed_task *task, uint32_t began, uintptr_t units,
                          uintptr_t iterations) {
  uint32_t ticks = kpn_board_ticks() - began;
  struct row *row = rows[kpn_board_core()], *end = row + KPN_BOARD_TIMED_TASKS;
  while (row < end && row->task && row->task != task)
    row++;
  if (row == end || row->units > INT32_MAX)
    return;
  /* A task that waits for a device is known by the firing that waited least. */
  if (task->may_wait && row->task && ticks * (uint64_t)row->units >= row->ticks * units)
    return;
  if (task->may_wait)
    *row = (struct row){0};
  *row = (struct row){task, row->units + units, row->iterations + iterations, row->ticks + ticks};
}

static void put_number(void (*put)(const char *), uint64_t number, unsigned base) {
  char digits[21], *start = digits + sizeof digits - 1;
  *start = 0;
  do
    *--start = "0123456789abcdef"[number % base];
  while (number /= base);
  put(start);
}

/* Over all cores. */
static struct row total_of(uintptr_t network, uintptr_t task) {
  struct row total = {0};
  for (unsigned core = 0; core < KPN_BOARD_CORES; core++)
    for (const struct row *row = rows[core]; row < rows[core] + KPN_BOARD_TIMED_TASKS; row++)
      if (row->task && row->task->network == network && row->task->number == task)
        total = (struct row){row->task, total.units + row->units,
                             total.iterations + row->iterations, total.ticks + row->ticks};
  return total;
}

/* Tasks may be some batches apart, so each is scaled to a round number of iterations. */
static void put_network(void (*put)(const char *), const struct kpn_timed_task *first) {
  enum { ITERATIONS = 1000 };
  struct row all = total_of(first->network, 0);
  uint64_t units = (uint64_t)all.units * ITERATIONS / (all.iterations ? all.iterations : 1);
  put(",\n{\"cat\":\"run\",\"ph\":\"X\",\"name\":\"run\",\"ts\":0,\"dur\":0,\"pid\":1,\"tid\":0,"
      "\"args\":{\"network\":\"");
  put_number(put, first->network, 16);
  put("\",\"iterations\":");
  put_number(put, ITERATIONS, 10);
  put(",\"units\":");
  put_number(put, units, 10);
  for (uintptr_t task = 0; task < first->count; task++) {
    struct row own = total_of(first->network, task);
    double ns = own.units ? 1e9 * own.ticks / kpn_board_ticks_per_second() / own.units : 0;
    put(task ? "," : ",\"busy_ns\":[");
    put_number(put, ns * units, 10);
  }
  put("]}}");
}

void kpn_board_print_times(void (*put)(const char *)) {
  put("{\"otherData\":{\"format\":\"kpn-trace\",\"version\":1,\"simulated\":false,\"board\":true},"
      "\n\"traceEvents\":[{\"ph\":\"M\",\"name\":\"process_name\",\"args\":{\"name\":\"board\"}}");
  for (unsigned core = 0; core < KPN_BOARD_CORES; core++)
    for (const struct row *row = rows[core]; row < rows[core] + KPN_BOARD_TIMED_TASKS; row++)
      if (row->task && row->task->number == 0)
        put_network(put, row->task);
  put("]}\n");
}
