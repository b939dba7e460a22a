/* Gives line buffers their room in the arena. */
#include "run.h"

static void place(struct run *run, kpn_word buffer) {
  const struct kpn_lines *lines = lines_of(&run->network->buffers[buffer]);
  struct placement *placement = &run->placements[buffer];
  kpn_word batches = table_at(run->mapping, run->mapping->capacities)[buffer];
  kpn_word bytes =
      kpn1_size_lines(lines, placement, run->batch_units, batches, run->mapping->arena_bytes);
  placement->start = kpn1_static_take(run, bytes, 1) + ring_offset(lines);
}

const struct form_code kpn1_static_lines = {place, kpn1_slide_lines, kpn1_share_lines, 0};
