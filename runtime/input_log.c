#include "input_log.h"
#include "arith.h"
#include <string.h>

enum { LEAST_CAPACITY = 64 << 10 };

/* The log is at most half full after a move, so moving costs less than filling it did. */
struct input_log *kpn1_input_log_reserve(struct input_log *log, size_t bytes,
                                         uint64_t most_memory) {
  if (log && bytes <= log->capacity - (log->end - log->first))
    return log;
  size_t kept = log ? log->end - log->needed : 0;
  uint64_t wanted = times(plus(kept, bytes), 2);
  if (log && wanted <= log->capacity) {
    memmove(log->bytes, input_log_at(log, log->needed), kept);
    log->first = log->needed;
    return log;
  }
  size_t capacity = min(max(times(wanted, 2), LEAST_CAPACITY), min(most_memory, SIZE_MAX / 2));
  struct input_log *larger = wanted <= capacity ? kpn1_port_map(sizeof *log + capacity) : NULL;
  if (!larger)
    return NULL;
  larger->capacity = capacity;
  if (log) {
    larger->first = larger->needed = log->needed;
    larger->end = log->end;
    memcpy(larger->bytes, input_log_at(log, log->needed), kept);
    kpn1_input_log_free(log);
  }
  return larger;
}

void kpn1_input_log_free(struct input_log *log) {
  if (log)
    kpn1_port_unmap(log, sizeof *log + log->capacity);
}
