/* Circular line buffers. A ring is mapped twice in a row, so any window of it is contiguous and a
 * task needs only another base pointer for each batch. Without a ring, the frame itself serves. */
#include "run.h"
#include <string.h>

enum {
  LEAST_ROWS = 4,          /* in a batch, however long they are */
  LEAST_SAVING = 4,        /* a frame that is not this many times its ring is left alone */
  RING_GRANULE = 64 << 10, /* a multiple of any page size */
};

static struct kpn_lines *lines_of(const struct kpn_network *network, kpn_word index) {
  const struct kpn_buffer *buffer = &network->buffers[index];
  return buffer->flags & KPN_BUFFER_LINES ? buffer->origin : NULL;
}

void kpn1_lines_open(struct run *run) {
  const struct kpn_network *network = run->network;
  for (kpn_word i = 0; i < network->buffer_count; i++) {
    struct kpn_lines *lines = lines_of(network, i);
    if (!lines)
      continue;
    uint64_t rows = max(BATCH_CACHE_BYTES / max(lines->pitch, 1), LEAST_ROWS);
    rows = min(run->batching.varied ? LEAST_ROWS : rows, run->batching.capacity);
    uint64_t bytes = plus(times(lines->pitch, rows * run->ring.window), lines->end - lines->start);
    bytes = plus(bytes, RING_GRANULE - 1) / RING_GRANULE * RING_GRANULE;
    lines->ring_bytes = bytes <= SIZE_MAX / 2 ? bytes : 0; /* it is mapped twice */
    lines->ring = NULL;
    /* A ring would come on top of --memory. */
    if (lines->ring_bytes && !network->site->most_bytes &&
        (run->batching.varied || lines->ring_bytes <= lines->bytes / LEAST_SAVING))
      lines->ring = kpn1_port_map_ring(lines->ring_bytes);
    if (lines->ring) {
      run->batching.capacity = rows;
      run->batching.chunking.share = 0;
      run->ring.widest_window = run->ring.window;
    }
  }
}

/* Each byte keeps its address modulo the ring's size, and so its alignment. */
static char *in_ring(const struct kpn_lines *lines, intptr_t offset) {
  return lines->ring + ((uintptr_t)lines->origin + offset) % lines->ring_bytes;
}

static intptr_t within_frame(const struct kpn_lines *lines, intptr_t offset) {
  return offset < 0 ? 0 : min(offset, lines->bytes);
}

void kpn1_lines_begin_batch(const struct run *run, struct slot *slot) {
  const struct kpn_firing *firing = &slot->firing;
  for (kpn_word i = 0; i < run->network->buffer_count; i++) {
    const struct kpn_lines *lines = lines_of(run->network, i);
    if (!lines)
      continue;
    intptr_t pitch = lines->pitch, start = pitch * firing->from + lines->start;
    firing->views[i].base = lines->ring ? in_ring(lines, start) - start : lines->origin;
    if (!lines->ring || !lines->copies_in)
      continue;
    /* The bytes that come into the window with this batch. */
    intptr_t seen = pitch * (firing->from - 1) + lines->end;
    intptr_t from = within_frame(lines, firing->from && seen > start ? seen : start);
    intptr_t to = within_frame(lines, pitch * (firing->to - 1) + lines->end);
    if (from < to)
      memcpy(in_ring(lines, from), lines->origin + from, to - from);
  }
}

void kpn1_lines_close(struct run *run) {
  for (kpn_word i = 0; i < run->network->buffer_count; i++) {
    const struct kpn_lines *lines = lines_of(run->network, i);
    if (lines && lines->ring)
      kpn1_port_unmap(lines->ring, 2 * lines->ring_bytes);
  }
}
