#include "lines.h"

kpn_word kpn1_size_lines(const struct kpn_lines *lines, struct placement *placement,
                         kpn_word batch_units, kpn_word batches, kpn_word room) {
  kpn_word batch = lines->pitch * batch_units, window = lines->window.end - lines->window.start;
  kpn_word halo = window > lines->pitch ? window - lines->pitch : 0;
  placement->bytes = placement->next = 0;
  placement->end = whole_lines_of(batch * batches + halo + !batch);
  if (lines->pitch > room / batch_units / batches || window > room / 2)
    return room + 1;
  return whole_lines_of(ring_offset(lines) + placement->end + batch + halo);
}

/* Only what a later window can have. */
static void mirror(const struct kpn_lines *lines, const struct placement *placement,
                   const struct kpn_firing *firing, char *base, struct kpn_window written) {
  intptr_t next = window_of(lines, lines->window, firing->first + firing->units, 1).start;
  char *from = base + (written.start < next ? next : written.start), *end = base + written.end;
  char *overhang = placement->start + placement->end;
  from = from < overhang ? overhang : from;
  if (from < end)
    copy(from - placement->end, from, end - from);
}

/* The bytes that the batch before did not have. They may end before they start. */
static struct kpn_window entering(const struct kpn_lines *lines, const struct kpn_firing *firing) {
  struct kpn_window all = window_of(lines, lines->window, firing->first, firing->units);
  intptr_t seen = lines->pitch * (firing->first - 1) + lines->window.end;
  if (firing->first && seen > all.start)
    all.start = seen;
  return within_frame(lines, all);
}

void kpn1_slide_lines(const struct kpn_network *network, struct placement *placement,
                      const struct kpn_firing *firing) {
  for (kpn_word i = 0; i < network->buffer_count; i++, placement++) {
    const struct kpn_lines *lines = lines_of(&network->buffers[i]);
    if (!lines || !placement->start)
      continue;
    char *base = firing->views[i].base = placement->start + placement->next -
                                         window_of(lines, lines->window, firing->first, 1).start;
    placement->next = (placement->next + lines->pitch * firing->units) % placement->end;
    struct kpn_window new = entering(lines, firing);
    if (!lines->filling || new.start >= new.end)
      continue;
    if (lines->filling == KPN_LINES_ZEROS)
      clear(base + new.start, new.end - new.start);
    else
      copy(base + new.start, lines->origin + new.start, new.end - new.start);
    mirror(lines, placement, firing, base, new);
  }
}

void kpn1_share_lines(const struct kpn_network *network, const struct placement *placement,
                      const struct kpn_firing *firing, kpn_word task) {
  for (kpn_word i = 0; i < network->buffer_count; i++, placement++) {
    const struct kpn_lines *lines = lines_of(&network->buffers[i]);
    if (lines && placement->start && lines->written &&
        lines->written[task].start < lines->written[task].end)
      mirror(lines, placement, firing, firing->views[i].base,
             window_of(lines, lines->written[task], firing->first, firing->units));
  }
}
