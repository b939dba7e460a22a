/* Which reads may pass earlier writes, how they are undone, and when stdio's locks are held. */
#include "run.h"
#include <errno.h>

/* The words of kpn_stream.state. */
enum { KIND, DEVICE, INODE, TRAITS };

/* Once the run has begun, only the stream's own task uses its traits. */
enum {
  READS_FREELY = 1,
  READS_WHAT_IS_HELD = 2,
  MARKED = 4,   /* its position is recorded for each batch */
  ALIASED = 8,  /* another entry spends the same bytes, so there is no credit */
  FLOWING = 16, /* the writer was well ahead at the last look */
  WIDENED = 32,
  LOCKABLE = 64,
  LOCKED = 128,
};

enum {
  FLOWING_BYTES = 16 << 10,
  WRITER_WAIT_NS = MICROSECONDS(500),
};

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
    return may_fail ? 0 : READS_WHAT_IS_HELD | traits;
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
    stream->state[TRAITS] = stream->credit = 0;
  }
  for (kpn_word i = 0; i < network->stream_count; i++) {
    struct kpn_stream *stream = &network->streams[i];
    if (exists(stream) && stream->flags & KPN_STREAM_AHEAD)
      stream->state[TRAITS] = reading_traits(network, stream, may_fail);
    if (is_file(stream) && is_lockable(network, stream))
      stream->state[TRAITS] |= LOCKABLE;
  }
  return true;
}

/* Waits only for a writer that has been well ahead, and once each time. A dialogue never waits. */
static bool holds(struct kpn_stream *stream, kpn_word bytes) {
  kpn_word *traits = &stream->state[TRAITS];
  /* A pipe of the usual 64 KiB would seldom or never hold a block this large. */
  if (bytes > FLOWING_BYTES && stream->state[KIND] == PORT_FILE_PIPE && !(*traits & WIDENED)) {
    kpn1_port_widen(stream, min(times(bytes, 8), SIZE_MAX));
    *traits |= WIDENED;
  }
  size_t held = kpn1_port_available(stream);
  if (held < bytes && *traits & FLOWING) {
    *traits &= ~FLOWING;
    kpn1_port_await(stream, bytes, WRITER_WAIT_NS);
    held = kpn1_port_available(stream);
  }
  if (held < bytes)
    return false;
  if (held >= FLOWING_BYTES && held / 2 >= bytes)
    *traits |= FLOWING;
  stream->credit = *traits & ALIASED ? 0 : held - bytes;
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

bool kpn1_streams_mark(const struct kpn_network *network, struct port_mark *marks) {
  for (kpn_word i = 0; i < network->stream_count; i++)
    if (is_marked(&network->streams[i]) && !kpn1_port_mark(&network->streams[i], &marks[i]))
      return false;
  return true;
}

void kpn1_streams_rewind(const struct kpn_network *network, const struct port_mark *marks) {
  for (kpn_word i = 0; i < network->stream_count; i++)
    if (is_marked(&network->streams[i]))
      kpn1_port_rewind(&network->streams[i], &marks[i]);
}
