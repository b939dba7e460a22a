/* Fits a run into the arena, and makes the copies that the KPN_BUFFER flags ask for. */
#include "run.h"

static kpn_word whole_lines(kpn_word bytes) { return (bytes + LINE - 1) & -(kpn_word)LINE; }

/* Places `bytes` at `*end`, at the same address modulo a line as the buffer's origin. */
static kpn_word carve(kpn_word *end, const struct kpn_buffer *buffer, kpn_word bytes) {
  kpn_word start = *end + (kpn_word)buffer->origin % LINE;
  *end = whole_lines(start + bytes);
  return start;
}

static kpn_word stride_of(const struct kpn_buffer *buffer) {
  if (!(buffer->flags & KPN_BUFFER_PER_UNIT))
    return 0;
  bool copied = buffer->flags & (KPN_BUFFER_COPY_IN | KPN_BUFFER_COPY_OUT);
  return copied ? whole_lines(buffer->bytes) : buffer->bytes;
}

static bool is_in_slot(const struct kpn_buffer *buffer) {
  return buffer->flags & KPN_BUFFER_SAVED ||
         !(buffer->flags & (KPN_BUFFER_STATE | KPN_BUFFER_COMMON | KPN_BUFFER_LINES));
}

/* pass/src/emit/model/mapping.rs allows for these sizes. No sum overflows, as the arena is at most
 * an eighth of the address space. */
static bool fit(struct run *run, kpn_word units) {
  const struct kpn_network *network = run->network;
  kpn_word room = run->mapping->arena_bytes, count = network->buffer_count;
  kpn_word fixed = whole_lines((char *)(run->placements + count) - kpn1_static_arena);
  kpn_word slot = whole_lines(sizeof(struct slot) + count * sizeof(struct kpn_view) +
                              network->stream_count * sizeof(stream_mark));
  for (kpn_word i = 0; i < count; i++) {
    const struct kpn_buffer *buffer = &network->buffers[i];
    struct placement *placement = &run->placements[i];
    kpn_word stride = stride_of(buffer);
    bool takes_room = is_in_slot(buffer) || buffer->flags & KPN_BUFFER_WRITTEN_BACK;
    if (fixed + slot > room || (takes_room && (buffer->bytes > room || stride > room / units)))
      return false;
    placement->stride = stride;
    placement->last = 0;
    placement->state = buffer->origin;
    if (buffer->flags & KPN_BUFFER_LINES) /* the frame itself serves */
      placement->state = ((struct kpn_lines *)buffer->origin)->origin;
    if (buffer->flags & KPN_BUFFER_WRITTEN_BACK) {
      placement->state = kpn1_static_arena + carve(&fixed, buffer, buffer->bytes);
      placement->pristine = kpn1_static_arena + carve(&fixed, buffer, buffer->bytes);
    }
    placement->offset =
        is_in_slot(buffer) ? carve(&slot, buffer, stride ? stride * units : buffer->bytes) : 0;
  }
  run->slots = kpn1_static_arena + fixed;
  run->slot_bytes = slot;
  return fixed <= room && slot <= (room - fixed) / run->mapping->slots;
}

bool kpn1_static_lay_out(struct run *run) {
  const struct kpn_network *network = run->network;
  run->cores = (struct core *)kpn1_static_arena;
  run->placements = (struct placement *)(run->cores + run->mapping->cores);
  while (!fit(run, run->batch_units))
    if (!(run->batch_units /= 2))
      return false;
  const struct kpn_buffer *buffer = network->buffers;
  const struct placement *placement = run->placements;
  for (kpn_word left = network->buffer_count; left--; buffer++, placement++) {
    if (buffer->flags & KPN_BUFFER_WRITTEN_BACK) {
      copy(placement->pristine, buffer->origin, buffer->bytes);
      copy(placement->state, placement->pristine, buffer->bytes);
    }
  }
  for (kpn_word i = 0; i < run->mapping->slots; i++) {
    struct slot *slot = slot_at(run, i);
    slot->firing.units = slot->units_prepared = 0;
  }
  return true;
}

void kpn1_static_begin_batch(const struct run *run, struct slot *slot) {
  const struct kpn_buffer *buffer = run->network->buffers;
  const struct placement *placement = run->placements;
  struct kpn_view *view = slot->firing.views = (struct kpn_view *)(slot + 1);
  for (kpn_word left = run->network->buffer_count; left--; buffer++, placement++, view++) {
    char *base = view->base =
        placement->offset ? (char *)slot + placement->offset : placement->state;
    view->last = 0;
    if (buffer->flags & KPN_BUFFER_JOURNAL)
      slot->journal = (struct journal_entry *)base;
    /* Tasks never write the bytes that they rely on, so each copy is filled once. */
    kpn_word copies = placement->stride ? slot->firing.units : 1;
    const void *from = buffer->flags & KPN_BUFFER_COPY_OUT ? placement->pristine : buffer->origin;
    for (kpn_word unit = slot->units_prepared; buffer->flags & KPN_BUFFER_COPY_IN && unit < copies;)
      copy(base + unit++ * placement->stride, from, buffer->bytes);
  }
  if (slot->units_prepared < slot->firing.units)
    slot->units_prepared = slot->firing.units;
}

void kpn1_static_keep_state(const struct run *run, struct slot *slot, kpn_word task,
                            enum moment moment) {
  const struct kpn_buffer *buffer = run->network->buffers;
  const struct placement *placement = run->placements;
  struct kpn_view *view = slot->firing.views, *end = view + run->network->buffer_count;
  for (; view < end; view++, buffer++, placement++) {
    if (!(buffer->flags & KPN_BUFFER_SAVED) || buffer->task != task)
      continue;
    /* The view is of the state during the firing, and of the copy before and after. */
    char *from = view->base, *to = placement->state;
    view->base = to;
    if (moment != UNDOING) {
      from = to;
      to = (char *)slot + placement->offset;
    }
    if (moment == AFTER_FIRING)
      view->base = to;
    else
      copy(to, from, buffer->bytes);
  }
}

/* A later batch that overwrites a copy sets `last` too, but it may then be undone. */
void kpn1_static_commit_buffers(const struct run *run, struct slot *slot) {
  for (kpn_word i = 0; i < run->network->buffer_count; i++) {
    const struct kpn_buffer *buffer = &run->network->buffers[i];
    char *last = slot->firing.views[i].last;
    if (last && run->flags & KPN_TASK_MAY_FAIL)
      copy(run->placements[i].state, last, buffer->bytes);
    else if (last)
      run->placements[i].last = last;
  }
}

void kpn1_static_close_buffers(const struct run *run) {
  const struct kpn_buffer *buffer = run->network->buffers;
  const struct placement *placement = run->placements;
  for (kpn_word left = run->network->buffer_count; left--; buffer++, placement++) {
    if (placement->last)
      copy(placement->state, placement->last, buffer->bytes);
    /* The bytes that did not change may belong to another task or thread, or be read-only. */
    for (kpn_word at = 0; buffer->flags & KPN_BUFFER_WRITTEN_BACK && at < buffer->bytes; at++)
      if (placement->state[at] != placement->pristine[at])
        ((char *)buffer->origin)[at] = placement->state[at];
  }
}
