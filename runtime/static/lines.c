/* Circular line buffers with no MMU. A batch's window starts inside the ring and may hang over its
 * end, so a task needs only another base pointer for each batch. Windows only move forwards: what
 * is written past the end is copied to the start, where the later ones find it. */
#include "run.h"

static void place(struct run *run, kpn_word buffer) {
  const struct kpn_lines *lines = lines_of(&run->network->buffers[buffer]);
  struct placement *placement = &run->placements[buffer];
  kpn_word capacity = table_at(run->mapping, run->mapping->capacities)[buffer];
  kpn_word batch = lines->pitch * run->batch_units,
           window = lines->window.end - lines->window.start;
  kpn_word halo = window > lines->pitch ? window - lines->pitch : 0,
           room = run->mapping->arena_bytes;
  bool is_too_large = lines->pitch > room / run->batch_units / capacity || window > room;
  /* Each byte keeps its address modulo a line, and so its alignment. */
  kpn_word offset = ((kpn_word)lines->origin + lines->window.start) % LINE;
  placement->bytes = 0;
  placement->end = whole_lines_of(batch * capacity + halo + !batch);
  kpn_word bytes = is_too_large ? room + 1 : offset + placement->end + batch + halo;
  placement->start = kpn1_static_take(run, whole_lines_of(bytes), 1) + offset;
  run->has_lines = true;
}

static void mirror(const struct placement *placement, char *base, struct kpn_window written) {
  char *from = base + written.start, *end = base + written.end;
  char *overhang = placement->start + placement->end;
  from = from < overhang ? overhang : from;
  if (from < end)
    copy(from - placement->end, from, end - from);
}

static void slide(const struct run *run, const struct kpn_firing *firing) {
  for (kpn_word i = 0; i < run->network->buffer_count; i++) {
    const struct kpn_lines *lines = lines_of(&run->network->buffers[i]);
    struct placement *placement = &run->placements[i];
    if (!lines)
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
    mirror(placement, base, new);
  }
}

static void share(const struct run *run, const struct kpn_firing *firing, kpn_word task) {
  for (kpn_word i = 0; i < run->network->buffer_count; i++) {
    const struct kpn_lines *lines = lines_of(&run->network->buffers[i]);
    if (lines && lines->written && lines->written[task].start < lines->written[task].end)
      mirror(&run->placements[i], firing->views[i].base,
             window_of(lines, lines->written[task], firing->first, firing->units));
  }
}

const struct form_code kpn1_static_lines = {place, slide, share, 0};
