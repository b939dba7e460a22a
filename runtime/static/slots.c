/* Fits a run into the arena, and makes the copies that the KPN_BUFFER flags ask for. */
#include "run.h"

_Static_assert(sizeof(struct core) <= 64 && sizeof(struct placement) <= 56, "too large");
_Static_assert(sizeof(struct slot) <= 224 && sizeof(stream_mark) <= 16, "too large");

/* Once the arena is short, it stays so. No sum overflows, as it is at most an eighth of the address
 * space. */
char *kpn1_static_take(struct run *run, kpn_word bytes, kpn_word count) {
  kpn_word start = run->used, room = run->mapping->arena_bytes;
  run->used = start > room || bytes > room / count ? room + 1 : start + bytes * count;
  return (char *)run->cores + start;
}

/* Each copy is at the same address modulo a line as what it stands for. */
static void place(struct run *run, const struct kpn_buffer *buffer, struct placement *placement,
                  kpn_word capacity) {
  kpn_word room = run->mapping->arena_bytes, offset = (kpn_word)buffer->origin % LINE;
  kpn_word bytes = buffer->bytes > room ? room + 1 : buffer->bytes;
  if (buffer->flags & KPN_BUFFER_WRITTEN_BACK) {
    kpn_word each = whole_lines_of(offset + bytes);
    placement->state = kpn1_static_take(run, each, 2) + offset;
    placement->pristine = placement->state + each;
  }
  if (buffer->flags & KPN_BUFFER_PER_UNIT) {
    if (buffer->flags & (KPN_BUFFER_COPY_IN | KPN_BUFFER_COPY_OUT))
      bytes = whole_lines_of(bytes);
    bytes = bytes > room / run->batch_units ? room + 1 : bytes * run->batch_units;
  }
  placement->bytes = whole_lines_of(offset + bytes);
  placement->end = placement->bytes * capacity;
  placement->start =
      capacity ? kpn1_static_take(run, placement->bytes, capacity) + offset : placement->state;
}

/* pass/src/model/arena.rs allows for these sizes. The arena always has room for the placements. */
static bool fit(struct run *run) {
  const struct kpn_network *network = run->network;
  kpn_word count = network->buffer_count;
  run->used = whole_lines_of((char *)(run->placements + count) - (char *)run->cores);
  run->slot_bytes = whole_lines_of(sizeof(struct slot) + count * sizeof(struct kpn_view) +
                                   IF_HOSTED(network->stream_count * sizeof(stream_mark), 0));
  run->slots = kpn1_static_take(run, run->slot_bytes, run->mapping->slots);
  run->has_lines = false;
  for (kpn_word i = 0; i < count; i++) {
    const struct kpn_buffer *buffer = &network->buffers[i];
    struct placement *placement = &run->placements[i];
    placement->state = buffer->origin;
    placement->last = 0;
    placement->next = 0;
    if (buffer->flags & KPN_BUFFER_LINES)
      code_of(run)->place_lines(run, i);
    else
      place(run, buffer, placement, table_at(run->mapping, run->mapping->capacities)[i]);
  }
  return run->used <= run->mapping->arena_bytes;
}

bool kpn1_static_lay_out(struct run *run) {
  const struct kpn_network *network = run->network;
  run->cores = (struct core *)(network->own_arena ? network->own_arena : kpn1_static_arena);
  run->placements = (struct placement *)(run->cores + run->mapping->cores);
  while (!fit(run))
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
    slot->number = i;
  }
  return true;
}

void kpn1_static_begin_batch(const struct run *run, struct slot *slot) {
  const struct kpn_buffer *buffer = run->network->buffers;
  struct placement *placement = run->placements;
  struct kpn_view *view = slot->firing.views = (struct kpn_view *)(slot + 1);
  for (kpn_word left = run->network->buffer_count; left--; buffer++, placement++, view++) {
    char *base = view->base = placement->start + placement->next;
    kpn_word next = placement->next + placement->bytes;
    placement->next = next < placement->end ? next : 0;
    view->last = 0;
    if (buffer->flags & KPN_BUFFER_JOURNAL)
      slot->journal = (struct journal_entry *)base;
    /* Tasks never write the bytes that they rely on, so each copy is filled once. */
    kpn_word copies = buffer->flags & KPN_BUFFER_PER_UNIT ? slot->firing.units : 1;
    const void *from = buffer->flags & KPN_BUFFER_COPY_OUT ? placement->pristine : buffer->origin;
    for (kpn_word unit = slot->units_prepared; buffer->flags & KPN_BUFFER_COPY_IN && unit < copies;)
      copy(base + unit++ * whole_lines_of(buffer->bytes), from, buffer->bytes);
  }
  if (run->has_lines)
    code_of(run)->slide_lines(run, &slot->firing);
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
      to = placement->start + slot->number * placement->bytes;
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
