/* Circular line buffers. A batch's window starts inside the ring and may hang over its end, so a
 * task needs only another base pointer for each batch. Windows only move forwards: what is written
 * past the end is copied to the start, where the later ones find it.
 *
 * A placement with no `start` has no ring, and the frame itself serves. */
#ifndef KPN_CORE_LINES_H
#define KPN_CORE_LINES_H

#include "payload.h"

static inline const struct kpn_lines *lines_of(const struct kpn_buffer *buffer) {
  return buffer->flags & KPN_BUFFER_LINES ? buffer->origin : 0;
}

/* Offsets in the frame. */
static inline struct kpn_window window_of(const struct kpn_lines *lines, struct kpn_window each,
                                          kpn_word first, kpn_word units) {
  return (struct kpn_window){lines->pitch * first + each.start,
                             lines->pitch * (first + units - 1) + each.end};
}

static inline struct kpn_window within_frame(const struct kpn_lines *lines, struct kpn_window it) {
  if (it.start < 0)
    it.start = 0;
  if (it.end > (intptr_t)lines->bytes)
    it.end = lines->bytes;
  return it;
}

/* Where the ring starts within a line, so that each byte keeps its alignment. */
static inline kpn_word ring_offset(const struct kpn_lines *lines) {
  return ((kpn_word)lines->origin + lines->window.start) % KPN_LINE;
}

/* Sizes the ring for so many batches in flight, and returns the whole lines that it takes; or more
 * than `room`, which is at most a quarter of the address space. */
kpn_word kpn1_size_lines(const struct kpn_lines *, struct placement *, kpn_word batch_units,
                         kpn_word batches, kpn_word room);
/* At the start of each batch, in order. */
void kpn1_slide_lines(const struct kpn_network *, struct placement *, const struct kpn_firing *);
/* After each firing. */
void kpn1_share_lines(const struct kpn_network *, const struct placement *,
                      const struct kpn_firing *, kpn_word task);

#endif
