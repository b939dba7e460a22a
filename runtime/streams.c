/* Which reads may pass earlier writes, how they are undone, and when stdio's locks are held. */
#include "streams.h"
#include "arith.h"
#include "input_log.h"
#include "settings.h"
#include <errno.h>
#include <stdio.h>
#include <string.h>

/* The words of kpn_stream.state. Of the entries for one FILE, the first is the KEEPER of its LOG.
 */
enum { KIND, DEVICE, INODE, TRAITS, KEEPER, LOG };

/* Once the run has begun, only the stream's own task uses its traits. */
enum {
  READS_FREELY = 1,
  READS_WHAT_IS_HELD = 2,
  MARKED = 4,  /* its position is recorded for each batch */
  ALIASED = 8, /* another entry spends the same bytes, so there is no credit */
  LOGGED = 16, /* what is read from it is kept, to be put back */
  WIDENED = 32,
  LOCKABLE = 64,
  LOCKED = 128,
};

/* A pipe of the usual 64 KiB would seldom or never hold a larger block. */
enum { LARGE_READ_BYTES = 16 << 10 };

/* The log has room for all the credit, so a wide pipe would make it needlessly large. */
enum { MOST_LOGGED_CREDIT = 64 << 10 };

static bool is_file(const struct kpn_stream *stream) {
  return !(stream->flags & KPN_STREAM_DESCRIPTOR) && stream->handle;
}

static bool exists(const struct kpn_stream *stream) {
  return stream->flags & KPN_STREAM_DESCRIPTOR || stream->handle;
}

static bool same_handle(const struct kpn_stream *a, const struct kpn_stream *b) {
  return a->handle == b->handle && is_file(a) == is_file(b);
}

static bool same_object(const struct kpn_stream *a, const struct kpn_stream *b) {
  return a->state[DEVICE] == b->state[DEVICE] && a->state[INODE] == b->state[INODE];
}

static bool can_block(const struct kpn_stream *stream) {
  return stream->state[KIND] != PORT_FILE_REGULAR && stream->state[KIND] != PORT_FILE_NULL;
}

/* Whether reading `input` early could change what it, or the user of `other`, gets. */
static bool interferes(const struct kpn_stream *input, const struct kpn_stream *other,
                       bool may_fail) {
  bool regular = input->state[KIND] == PORT_FILE_REGULAR;
  if (!(other->flags & KPN_STREAM_INPUT))
    return regular || (is_file(input) && same_handle(input, other));
  if (other->task != input->task)
    return true;
  /* Two handles may share an offset, which a rewind of one would move under the other. */
  return !same_handle(input, other) && (regular ? may_fail : can_block(input));
}

/* With an indicator set, a read may stop short and not say how many bytes it took. */
static bool can_be_logged(const struct kpn_stream *input) {
  return input->flags & KPN_STREAM_LOGGED && kpn1_port_can_put_back() &&
         !kpn1_port_indicators(input);
}

static kpn_word reading_traits(const struct kpn_network *network, const struct kpn_stream *input,
                               bool may_fail) {
  kpn_word traits = 0;
  for (kpn_word i = 0; i < network->stream_count; i++) {
    const struct kpn_stream *other = &network->streams[i];
    if (other == input || !exists(other) || !same_object(input, other))
      continue;
    if (interferes(input, other, may_fail))
      return 0;
    if (other->flags & KPN_STREAM_INPUT)
      traits = ALIASED;
  }
  switch (input->state[KIND]) {
  case PORT_FILE_REGULAR:
    return READS_FREELY | (may_fail ? MARKED : 0);
  case PORT_FILE_NULL:
    return may_fail ? 0 : READS_FREELY;
  case PORT_FILE_PIPE:
  case PORT_FILE_SOCKET:
    if (!may_fail)
      return READS_WHAT_IS_HELD | traits;
    return can_be_logged(input) ? READS_WHAT_IS_HELD | LOGGED | traits : 0;
  default:
    return 0;
  }
}

/* A task must not block while it holds a lock that the original loop would not hold there: the
 * thread that it waits for may need it. */
static bool is_lockable(const struct kpn_network *network, const struct kpn_stream *file) {
  for (kpn_word i = 0; i < network->stream_count; i++) {
    const struct kpn_stream *other = &network->streams[i];
    if (other->task != file->task || !exists(other) || !can_block(other) ||
        other->flags & KPN_STREAM_AHEAD)
      continue;
    if (other->flags & KPN_STREAM_INPUT || !same_handle(file, other))
      return false;
  }
  return true;
}

static struct kpn_stream *find_keeper(struct kpn_network *network, const struct kpn_stream *file) {
  struct kpn_stream *first = network->streams;
  while (!same_handle(first, file) || !(first->state[TRAITS] & LOGGED))
    first++;
  return first;
}

static struct kpn_stream *keeper_of(const struct kpn_stream *stream) {
  return (struct kpn_stream *)stream->state[KEEPER];
}

static struct input_log *log_of(const struct kpn_stream *stream) {
  return (struct input_log *)keeper_of(stream)->state[LOG];
}

bool kpn1_streams_open(struct kpn_network *network, bool may_fail) {
  for (kpn_word i = 0; i < network->stream_count; i++) {
    struct kpn_stream *stream = &network->streams[i];
    struct port_file file = {.kind = PORT_FILE_OTHER};
    if (exists(stream))
      file = kpn1_port_identify(stream);
    /* Such a stream runs the program's code, or writes to its memory. */
    if (file.kind == PORT_FILE_OPAQUE)
      return false;
    stream->state[KIND] = file.kind;
    stream->state[DEVICE] = file.device;
    stream->state[INODE] = file.inode;
    stream->state[TRAITS] = stream->state[KEEPER] = stream->state[LOG] = stream->credit = 0;
  }
  for (kpn_word i = 0; i < network->stream_count; i++) {
    struct kpn_stream *stream = &network->streams[i];
    if (exists(stream) && stream->flags & KPN_STREAM_AHEAD)
      stream->state[TRAITS] = reading_traits(network, stream, may_fail);
    if (stream->flags & KPN_STREAM_AHEAD && !(stream->state[TRAITS] & READS_FREELY) &&
        network->tasks[0].flags & KPN_TASK_STRIPS)
      return false;
    if (stream->state[TRAITS] & LOGGED)
      stream->state[KEEPER] = (kpn_word)find_keeper(network, stream);
    if (is_file(stream) && is_lockable(network, stream))
      stream->state[TRAITS] |= LOCKABLE;
  }
  return true;
}

struct port_file kpn1_streams_file(const struct kpn_stream *stream) {
  return (struct port_file){exists(stream) ? stream->state[KIND] : PORT_FILE_NULL,
                            stream->state[DEVICE], stream->state[INODE]};
}

void kpn1_streams_close(struct kpn_network *network) {
  for (kpn_word i = 0; i < network->stream_count; i++) {
    struct input_log *log = (struct input_log *)network->streams[i].state[LOG];
    network->streams[i].state[LOG] = 0;
    kpn1_input_log_free(log);
  }
}

static bool make_room_in_log(struct kpn_stream *stream, size_t bytes) {
  struct input_log *log =
      kpn1_input_log_reserve(log_of(stream), bytes, kpn1_settings()->memory_bytes);
  if (log)
    keeper_of(stream)->state[LOG] = (kpn_word)log;
  return log;
}

static bool holds(struct kpn_stream *stream, kpn_word bytes) {
  kpn_word *traits = &stream->state[TRAITS];
  if (bytes > LARGE_READ_BYTES && stream->state[KIND] == PORT_FILE_PIPE && !(*traits & WIDENED)) {
    kpn1_port_widen(stream, min(times(bytes, 8), SIZE_MAX));
    *traits |= WIDENED;
  }
  size_t held = kpn1_port_available(stream);
  if (held < bytes)
    return false;
  size_t credit = *traits & ALIASED ? 0 : held - bytes;
  if (*traits & LOGGED) {
    credit = min(credit, MOST_LOGGED_CREDIT);
    if (!make_room_in_log(stream, bytes + credit))
      return false;
  }
  stream->credit = credit;
  return true;
}

kpn_word kpn1_may_read(struct kpn_network *network, struct kpn_stream *stream, kpn_word bytes) {
  (void)network;
  if (stream->state[TRAITS] & READS_FREELY) {
    stream->credit = KPN_UNKNOWN;
    return true;
  }
  stream->credit = 0;
  if (!(stream->state[TRAITS] & READS_WHAT_IS_HELD) || bytes == KPN_UNKNOWN)
    return false;
  int saved_errno = errno;
  bool held = holds(stream, bytes);
  errno = saved_errno;
  return held;
}

kpn_word kpn1_may_open(const struct kpn_network *network, const char *path) {
  struct port_file file = kpn1_port_identify_path(path);
  for (kpn_word i = 0; i < network->stream_count; i++) {
    const struct kpn_stream *other = &network->streams[i];
    if (!(other->flags & KPN_STREAM_INPUT) && other->state[DEVICE] == (kpn_word)file.device &&
        other->state[INODE] == (kpn_word)file.inode)
      return false;
  }
  return file.kind == PORT_FILE_REGULAR;
}

void kpn1_log(struct kpn_stream *stream, const void *start, kpn_word bytes) {
  if (!(stream->state[TRAITS] & LOGGED) || bytes == 0)
    return;
  struct input_log *log = log_of(stream);
  memcpy(input_log_at(log, log->end), start, bytes);
  log->end += bytes;
}

void kpn1_log_byte(struct kpn_stream *stream, kpn_word result) {
  unsigned char byte = result;
  if ((int)result != EOF)
    kpn1_log(stream, &byte, 1);
}

/* A line may hold null bytes. The stream held `size` bytes, so only a newline can have ended it
 * early. */
void kpn1_log_line(struct kpn_stream *stream, const char *result, kpn_word size) {
  if (!(stream->state[TRAITS] & LOGGED) || !result)
    return;
  const char *newline = memchr(result, '\n', size - 1);
  kpn1_log(stream, result, newline ? (size_t)(newline - result) + 1 : size - 1);
}

void kpn1_streams_lock(struct kpn_network *network, kpn_word task) {
  for (kpn_word i = 0; i < network->stream_count; i++) {
    struct kpn_stream *stream = &network->streams[i];
    if (stream->task != task || !(stream->state[TRAITS] & LOCKABLE))
      continue;
    /* Holding some locks and then waiting for another could deadlock with its owner. */
    if (!kpn1_port_try_lock(stream)) {
      kpn1_streams_unlock(network, task);
      return;
    }
    stream->state[TRAITS] |= LOCKED;
  }
}

void kpn1_streams_unlock(struct kpn_network *network, kpn_word task) {
  for (kpn_word i = 0; i < network->stream_count; i++) {
    struct kpn_stream *stream = &network->streams[i];
    if (stream->task == task && stream->state[TRAITS] & LOCKED) {
      stream->state[TRAITS] &= ~LOCKED;
      kpn1_port_unlock(stream);
    }
  }
}

static bool is_marked(const struct kpn_stream *stream) {
  return stream->flags & KPN_STREAM_AHEAD && stream->state[TRAITS] & MARKED;
}

static bool keeps_log(const struct kpn_stream *stream) { return keeper_of(stream) == stream; }

static void mark_log(const struct kpn_stream *stream, struct port_mark *mark,
                     const struct port_mark *oldest) {
  struct input_log *log = log_of(stream);
  *mark = (struct port_mark){log ? log->end : 0, kpn1_port_indicators(stream)};
  if (log)
    log->needed = oldest->offset;
}

static void put_back(const struct kpn_stream *stream, const struct port_mark *mark) {
  struct input_log *log = log_of(stream);
  if (log)
    kpn1_port_put_back(stream, input_log_at(log, mark->offset), log->end - (size_t)mark->offset,
                       mark->flags);
}

bool kpn1_streams_mark(const struct kpn_network *network, struct port_mark *marks,
                       const struct port_mark *oldest) {
  for (kpn_word i = 0; i < network->stream_count; i++) {
    const struct kpn_stream *stream = &network->streams[i];
    if (keeps_log(stream))
      mark_log(stream, &marks[i], &oldest[i]);
    else if (is_marked(stream) && !kpn1_port_mark(stream, &marks[i]))
      return false;
  }
  return true;
}

void kpn1_streams_rewind(const struct kpn_network *network, const struct port_mark *marks) {
  for (kpn_word i = 0; i < network->stream_count; i++) {
    const struct kpn_stream *stream = &network->streams[i];
    if (keeps_log(stream))
      put_back(stream, &marks[i]);
    else if (is_marked(stream))
      kpn1_port_rewind(stream, &marks[i]);
  }
}
