/* What task 0 has taken from a pipe or socket, kept until no rollback can need it.
 *
 * A *position* counts the bytes taken since the run began, and may wrap round. A null log is an
 * empty one at position 0. Only task 0 uses a log while the network runs. */
#ifndef KPN_INPUT_LOG_H
#define KPN_INPUT_LOG_H

#include "port.h"

struct input_log {
  size_t capacity;
  size_t first;  /* the position of bytes[0] */
  size_t needed; /* no rollback goes back further */
  size_t end;
  unsigned char bytes[];
};

static inline unsigned char *input_log_at(struct input_log *log, size_t position) {
  return log->bytes + (position - log->first);
}

/* Returns the log, perhaps moved, with room for `bytes` more. If that would take more than
 * `most_memory`, or more than there is, returns null and leaves the log as it was. */
struct input_log *kpn1_input_log_reserve(struct input_log *, size_t bytes, uint64_t most_memory);
void kpn1_input_log_free(struct input_log *);

#endif
