/* A firing on another core than its slot's last one fetches the lines that it writes, and those
 * that the task before it has sent. A task may write far less than it has room for, so some firings
 * are watched. */
#include "traffic.h"
#include "../settings.h"
#include "machine.h"
#include <stdlib.h>
#include <string.h>

static struct habit {
  uint64_t firings;
  unsigned last_thread;
  const struct slot *watched;
  char *before;
  double lines_written, lines_sent; /* for each unit */
} habits[SEATS][MOST_TASKS];

static unsigned last_threads[SEATS][MAX_SLOTS];

static double lines_of_state(const struct kpn_network *network, kpn_word task) {
  double bytes = 0;
  for (kpn_word i = 0; i < network->buffer_count; i++)
    if (is_state(&network->buffers[i]) && network->buffers[i].task == task)
      bytes += network->buffers[i].bytes;
  return bytes / CACHE_LINE;
}

double traffic_before(const struct run *run, const struct slot *slot, kpn_word task,
                      unsigned thread) {
  struct habit *habit = &habits[run->seat][task];
  unsigned *last =
      &last_threads[run->seat][((char *)slot - run->ring.slots) / run->ring.slot_bytes];
  double lines = habit->last_thread == thread ? 0 : lines_of_state(run->network, task);
  if (*last != thread)
    lines +=
        slot->payload.firing.units * (habit->lines_written + (task ? habit[-1].lines_sent : 0));
  *last = habit->last_thread = thread;

  habit->firings++;
  if (!(habit->firings & (habit->firings - 1))) {
    habit->watched = slot;
    habit->before = realloc(habit->before, run->ring.slot_bytes);
    memcpy(habit->before, slot, run->ring.slot_bytes);
  }
  return lines ? costs()->line + lines * costs()->stream : 0;
}

static double lines_changed(const char *now, const char *before, size_t bytes) {
  double lines = 0;
  for (size_t at = 0; at < bytes; at += CACHE_LINE)
    lines += memcmp(now + at, before + at, min(bytes - at, CACHE_LINE)) != 0;
  return lines;
}

void traffic_after(const struct run *run, const struct slot *slot, kpn_word task) {
  struct habit *habit = &habits[run->seat][task];
  if (habit->watched != slot)
    return;
  kpn_word units = slot->payload.firing.units;
  habit->watched = NULL;
  habit->lines_written =
      lines_changed((const char *)slot, habit->before, run->ring.slot_bytes) / units;
  habit->lines_sent = 0;
  for (kpn_word i = 0; i < run->network->buffer_count; i++) {
    size_t bytes = stride_of(&run->network->buffers[i]) * units;
    size_t start = bytes ? run->placements[i].start - run->ring.slots : 0;
    habit->lines_sent +=
        lines_changed((const char *)slot + start, habit->before + start, bytes) / units;
  }
}
