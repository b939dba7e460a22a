/* The copies that the KPN_BUFFER flags ask for. */
#include "run.h"
#include <string.h>

/* An empty buffer may have a null origin. */
static void copy(void *to, const void *from, size_t bytes) {
  if (bytes)
    memcpy(to, from, bytes);
}

static char *in_slot(const struct run *run, const struct slot *slot, kpn_word buffer) {
  return slot->data + run->placements[buffer].offset;
}

void kpn1_buffers_open(struct run *run) {
  kpn1_lines_open(run);
  for (kpn_word i = 0; i < run->network->buffer_count; i++) {
    const struct kpn_buffer *buffer = &run->network->buffers[i];
    const struct placement *placement = &run->placements[i];
    if (buffer->flags & KPN_BUFFER_WRITTEN_BACK)
      copy(placement->pristine, buffer->origin, buffer->bytes);
    if (buffer->flags & KPN_BUFFER_RELOCATED)
      copy(placement->state, placement->pristine, buffer->bytes);
  }
}

static void set_up_slot(const struct run *run, struct slot *slot) {
  struct kpn_view *views = slot->firing.views = (struct kpn_view *)(slot + 1);
  slot->marks = (struct port_mark *)((char *)slot + run->marks_offset);
  slot->data = (char *)slot + run->data_offset;
  slot->journal = slot->journal_end = NULL;
  for (kpn_word i = 0; i < run->network->buffer_count; i++) {
    const struct kpn_buffer *buffer = &run->network->buffers[i];
    bool shared = is_state(buffer) && !(buffer->flags & KPN_BUFFER_SAVED);
    shared |= (buffer->flags & KPN_BUFFER_COMMON) != 0;
    views[i] = (struct kpn_view){shared ? run->placements[i].state : in_slot(run, slot, i), NULL};
    if (buffer->flags & KPN_BUFFER_JOURNAL) {
      slot->journal = views[i].base;
      slot->journal_end =
          slot->journal + buffer->bytes / sizeof *slot->journal * run->batching.capacity;
    }
  }
}

/* Fills the copies that no earlier batch in this slot has used. */
static void copy_in(const struct run *run, struct slot *slot) {
  for (kpn_word i = 0; i < run->network->buffer_count; i++) {
    const struct kpn_buffer *buffer = &run->network->buffers[i];
    if (!(buffer->flags & KPN_BUFFER_COPY_IN) || is_state(buffer))
      continue;
    size_t stride = run->placements[i].stride;
    kpn_word copies = stride ? slot->firing.units : 1;
    const void *from =
        buffer->flags & KPN_BUFFER_COPY_OUT ? run->placements[i].pristine : buffer->origin;
    for (kpn_word unit = slot->units_prepared; unit < copies; unit++)
      copy(in_slot(run, slot, i) + unit * stride, from, buffer->bytes);
  }
  slot->units_prepared = slot->firing.units;
}

void kpn1_buffers_begin_batch(const struct run *run, struct slot *slot) {
  if (slot->units_prepared == 0)
    set_up_slot(run, slot);
  if (slot->units_prepared < slot->firing.units)
    copy_in(run, slot);
  if (run->copies_out)
    for (kpn_word i = 0; i < run->network->buffer_count; i++)
      slot->firing.views[i].last = NULL;
}

static bool is_saved_by(const struct kpn_buffer *buffer, kpn_word task) {
  return buffer->flags & KPN_BUFFER_SAVED && buffer->task == task;
}

void kpn1_buffers_save(const struct run *run, struct slot *slot, kpn_word task) {
  for (kpn_word i = 0; run->saves && i < run->network->buffer_count; i++) {
    if (is_saved_by(&run->network->buffers[i], task)) {
      copy(in_slot(run, slot, i), run->placements[i].state, run->network->buffers[i].bytes);
      slot->firing.views[i].base = run->placements[i].state;
    }
  }
}

void kpn1_buffers_share(const struct run *run, struct slot *slot, kpn_word task) {
  for (kpn_word i = 0; run->saves && i < run->network->buffer_count; i++)
    if (is_saved_by(&run->network->buffers[i], task))
      slot->firing.views[i].base = in_slot(run, slot, i);
}

uint64_t kpn1_buffers_touched(const struct run *run, const struct slot *slot) {
  uint64_t bytes = 0;
  for (kpn_word i = 0; i < run->network->buffer_count; i++) {
    size_t reserved = run->placements[i].stride * slot->units_prepared;
    /* Pages are too coarse a measure for a small buffer. */
    bytes += reserved < BATCH_CACHE_BYTES / 16
                 ? reserved
                 : min(reserved, kpn1_port_touched(in_slot(run, slot, i), reserved));
  }
  return bytes / slot->units_prepared;
}

/* A later batch that overwrites a copy sets `last` too, so the slot may be reused, unless that
 * batch could be undone. */
void kpn1_buffers_commit(struct run *run, struct slot *slot) {
  for (kpn_word i = 0; run->copies_out && i < run->network->buffer_count; i++) {
    struct placement *placement = &run->placements[i];
    if (!(run->network->buffers[i].flags & KPN_BUFFER_COPY_OUT) || !slot->firing.views[i].last)
      continue;
    placement->last = slot->firing.views[i].last;
    if (!run->may_fail)
      continue;
    if (placement->pinned)
      kpn1_ring_unpin(&run->ring, placement->pinned);
    placement->pinned = slot;
    slot->pins++;
  }
}

void kpn1_buffers_restore(struct run *run, const struct slot *slot) {
  for (kpn_word i = 0; i < run->network->buffer_count; i++) {
    const struct kpn_buffer *buffer = &run->network->buffers[i];
    if (buffer->flags & KPN_BUFFER_SAVED && buffer->task < slot->tasks_fired)
      copy(run->placements[i].state, in_slot(run, slot, i), buffer->bytes);
  }
}

static bool every_byte_differs(uint64_t a, uint64_t b) {
  const uint64_t ones = UINT64_MAX / 0xff, difference = a ^ b;
  return ((difference - ones) & ~difference & ones << 7) == 0;
}

/* The bytes that did not change may belong to another task or thread, or be read-only. */
static void write_back(char *origin, const char *state, const char *pristine, size_t bytes) {
  for (size_t at = 0; at < bytes; at += sizeof(uint64_t)) {
    if (bytes - at >= sizeof(uint64_t)) {
      uint64_t now, before;
      memcpy(&now, state + at, sizeof now);
      memcpy(&before, pristine + at, sizeof before);
      if (now == before)
        continue;
      if (every_byte_differs(now, before)) {
        memcpy(origin + at, &now, sizeof now);
        continue;
      }
    }
    for (size_t i = at; i < min(at + sizeof(uint64_t), bytes); i++)
      if (state[i] != pristine[i])
        origin[i] = state[i];
  }
}

void kpn1_buffers_close(struct run *run) {
  kpn1_lines_close(run);
  for (kpn_word i = 0; i < run->network->buffer_count; i++) {
    const struct kpn_buffer *buffer = &run->network->buffers[i];
    const struct placement *placement = &run->placements[i];
    if (buffer->flags & KPN_BUFFER_RELOCATED)
      write_back(buffer->origin, placement->state, placement->pristine, buffer->bytes);
    else if (buffer->flags & KPN_BUFFER_COPY_OUT && placement->last)
      write_back(buffer->origin, placement->last, placement->pristine, buffer->bytes);
  }
}
