/* Where the hosted scheduler keeps a batch's buffers: all in its slot. */
#include "core/lines.h"
#include "run.h"

static char *in_slot(const struct run *run, const struct slot *slot, kpn_word buffer) {
  return run->placements[buffer].start + ((const char *)slot - run->ring.slots);
}

static void set_up_slot(const struct run *run, struct slot *slot) {
  struct kpn_view *views = slot->payload.firing.views = (struct kpn_view *)(slot + 1);
  slot->marks = (struct port_mark *)((char *)slot + run->marks_offset);
  for (kpn_word i = 0; i < run->network->buffer_count; i++) {
    const struct kpn_buffer *buffer = &run->network->buffers[i];
    bool is_shared = is_state(buffer) && !(buffer->flags & KPN_BUFFER_SAVED);
    if (lines_of(buffer))
      views[i].base = lines_of(buffer)->origin;
    else if (is_shared || buffer->flags & KPN_BUFFER_COMMON)
      views[i].base = run->placements[i].state;
    else
      views[i].base = in_slot(run, slot, i);
  }
}

void kpn1_buffers_begin_batch(const struct run *run, struct slot *slot) {
  if (slot->payload.units_prepared == 0)
    set_up_slot(run, slot);
  kpn1_begin_batch(run->network, &slot->payload);
  if (run->has_rings)
    kpn1_slide_lines(run->network, run->placements, &slot->payload.firing);
}

uint64_t kpn1_buffers_touched(const struct run *run, const struct slot *slot) {
  uint64_t bytes = 0;
  for (kpn_word i = 0; i < run->network->buffer_count; i++) {
    size_t reserved = stride_of(&run->network->buffers[i]) * slot->payload.units_prepared;
    /* Pages are too coarse a measure for a small buffer. */
    bytes += reserved < BATCH_CACHE_BYTES / 16
                 ? reserved
                 : min(reserved, kpn1_port_touched(in_slot(run, slot, i), reserved));
  }
  return bytes / slot->payload.units_prepared;
}

/* A later batch that overwrites a copy sets `last` too, so the slot may be reused, unless that
 * batch could be undone. */
static void pin_last_copies(struct run *run, struct slot *slot) {
  for (kpn_word i = 0; i < run->network->buffer_count; i++) {
    if (!(run->network->buffers[i].flags & KPN_BUFFER_COPY_OUT) ||
        !slot->payload.firing.views[i].last)
      continue;
    slot->pins++;
    if (run->placements[i].last)
      kpn1_ring_unpin(&run->ring, ring_slot_around(&run->ring, run->placements[i].last));
  }
}

void kpn1_buffers_commit(struct run *run, struct slot *slot) {
  if (run->may_fail && run->copies_out)
    pin_last_copies(run, slot);
  if (run->has_rings)
    kpn1_lines_commit(run, slot);
  kpn1_commit_batch(run->network, run->placements, &slot->payload, &run->effects);
}

void kpn1_buffers_close(const struct run *run) {
  if (run->has_rings)
    kpn1_lines_close(run);
  kpn1_close_copies(run->network, run->placements);
}
