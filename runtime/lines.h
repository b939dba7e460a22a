/* The bytes of a frame that a batch has in its window, under either mapping. */
#ifndef KPN_LINES_H
#define KPN_LINES_H

#include "abi.h"

static inline struct kpn_lines *lines_of(const struct kpn_buffer *buffer) {
  return buffer->flags & KPN_BUFFER_LINES ? buffer->origin : 0;
}

/* Offsets in the frame. */
static inline struct kpn_window window_of(const struct kpn_lines *lines, struct kpn_window each,
                                          kpn_word first, kpn_word units) {
  return (struct kpn_window){lines->pitch * first + each.start,
                             lines->pitch * (first + units - 1) + each.end};
}

static inline struct kpn_window within_frame(const struct kpn_lines *lines, struct kpn_window it) {
  return (struct kpn_window){
      it.start<0 ? 0 : it.start, it.end>(intptr_t) lines->bytes ? (intptr_t)lines->bytes : it.end};
}

/* Those that the batch before did not have. They may end before they start. */
static inline struct kpn_window entering(const struct kpn_lines *lines,
                                         const struct kpn_firing *firing) {
  struct kpn_window all = window_of(lines, lines->window, firing->first, firing->units);
  intptr_t seen = lines->pitch * (firing->first - 1) + lines->window.end;
  if (firing->first && seen > all.start)
    all.start = seen;
  return within_frame(lines, all);
}

#endif
