/* Circular line buffers. A ring is mapped twice in a row, so any window of it is contiguous and a
 * task needs only another base pointer for each batch. Without a ring, the frame itself serves. */
#include "lines.h"
#include "run.h"
#include <string.h>

enum {
  LEAST_ROWS = 4,          /* in a batch, however long they are */
  LEAST_SAVING = 4,        /* a frame that is not this many times its ring is left alone */
  RING_GRANULE = 64 << 10, /* a multiple of any page size */
};

void kpn1_lines_open(struct run *run) {
  const struct kpn_network *network = run->network;
  for (kpn_word i = 0; i < network->buffer_count; i++) {
    struct kpn_lines *lines = lines_of(&network->buffers[i]);
    if (!lines)
      continue;
    uint64_t rows = max(BATCH_CACHE_BYTES / max(lines->pitch, 1), LEAST_ROWS);
    rows = min(run->batching.varied ? LEAST_ROWS : rows, run->batching.capacity);
    uint64_t bytes =
        plus(times(lines->pitch, rows * run->ring.window), lines->window.end - lines->window.start);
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

void kpn1_lines_begin_batch(const struct run *run, struct slot *slot) {
  const struct kpn_firing *firing = &slot->firing;
  for (kpn_word i = 0; i < run->network->buffer_count; i++) {
    const struct kpn_lines *lines = lines_of(&run->network->buffers[i]);
    if (!lines)
      continue;
    intptr_t start = window_of(lines, lines->window, firing->first, 1).start;
    firing->views[i].base = lines->ring ? in_ring(lines, start) - start : lines->origin;
    struct kpn_window new = entering(lines, firing);
    if (lines->ring && lines->filling && new.start < new.end)
      memcpy(in_ring(lines, new.start), lines->origin + new.start, new.end - new.start);
  }
}

void kpn1_lines_close(struct run *run) {
  for (kpn_word i = 0; i < run->network->buffer_count; i++) {
    const struct kpn_lines *lines = lines_of(&run->network->buffers[i]);
    if (!lines || !lines->ring)
      continue;
    /* The sequential loop may finish the last unit, and go on to the next. */
    struct kpn_window last =
        within_frame(lines, window_of(lines, lines->window, run->units - 1, 1));
    if (!run->in_strips && run->units && last.start < last.end)
      memcpy(lines->origin + last.start, in_ring(lines, last.start), last.end - last.start);
    kpn1_port_unmap(lines->ring, 2 * lines->ring_bytes);
  }
}
