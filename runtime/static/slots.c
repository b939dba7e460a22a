/* Fits a run into the arena, in which each buffer has a ring of its own. */
#include "run.h"

_Static_assert(sizeof(struct core) <= KPN_STATIC_CORE_BYTES, "too large");
_Static_assert(sizeof(struct slot) <= KPN_STATIC_SLOT_BYTES * sizeof(kpn_word) / 8, "too large");
_Static_assert(sizeof(struct placement) <= KPN_PLACEMENT_BYTES * sizeof(kpn_word) / 8, "too large");
_Static_assert(sizeof(stream_mark) <= KPN_MARK_BYTES, "too large");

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
  kpn_word room = run->mapping->arena_bytes, offset = (kpn_word)buffer->origin % KPN_LINE;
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
  run->buffer_flags = 0;
  for (kpn_word i = 0; i < count; i++) {
    const struct kpn_buffer *buffer = &network->buffers[i];
    struct placement *placement = &run->placements[i];
    placement->state = buffer->origin;
    placement->last = 0;
    placement->next = 0;
    run->buffer_flags |= buffer->flags;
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
  kpn1_open_copies(network, run->placements);
  for (kpn_word i = 0; i < run->mapping->slots; i++) {
    struct payload *payload = &slot_at(run, i)->payload;
    payload->firing.units = payload->units_prepared = 0;
  }
  return true;
}

/* Whether a batch may leave anything to commit. */
static bool leaves_traces(const struct run *run) {
  return run->flags & (KPN_TASK_MAY_FAIL | KPN_TASK_SETS_ERRNO) ||
         run->buffer_flags & (KPN_BUFFER_COPY_IN | KPN_BUFFER_COPY_OUT);
}

void kpn1_static_begin_batch(const struct run *run, struct slot *slot) {
  struct placement *placement = run->placements;
  struct kpn_view *view = slot->payload.firing.views = (struct kpn_view *)(slot + 1);
  for (kpn_word left = run->network->buffer_count; left--; placement++, view++) {
    view->base = placement->start + placement->next;
    kpn_word next = placement->next + placement->bytes;
    placement->next = next < placement->end ? next : 0;
  }
  if (leaves_traces(run))
    kpn1_begin_batch(run->network, &slot->payload);
  if (run->buffer_flags & KPN_BUFFER_LINES)
    code_of(run)->slide_lines(run->network, run->placements, &slot->payload.firing);
}

/* A later batch that overwrites a copy sets `last` too, but it may then be undone. */
void kpn1_static_commit_batch(struct run *run, const struct slot *slot) {
  const struct kpn_buffer *buffer = run->network->buffers;
  struct placement *placement = run->placements;
  if (!leaves_traces(run))
    return;
  kpn1_commit_batch(run->network, placement, &slot->payload, &run->effects);
  for (kpn_word left = run->network->buffer_count; left--; buffer++, placement++) {
    if (run->flags & KPN_TASK_MAY_FAIL && placement->last && placement->last != placement->state) {
      copy(placement->state, placement->last, buffer->bytes);
      placement->last = placement->state;
    }
  }
}
