/* A batch's life: its copies, its saved state, its errno and its journal. */
#include "payload.h"

_Static_assert(sizeof(struct placement) <= KPN_PLACEMENT_BYTES, "too large");
_Static_assert(sizeof(struct kpn_view) <= KPN_VIEW_BYTES, "too large");

void kpn1_begin_batch(const struct kpn_network *network, struct payload *payload) {
  const struct kpn_buffer *buffer = network->buffers;
  struct kpn_view *view = payload->firing.views;
  payload->tasks_fired = payload->fp_flags = payload->journalled = 0;
  payload->error = KPN_ERRNO_UNSET;
  for (kpn_word left = network->buffer_count; left--; buffer++, view++) {
    /* The other views stay in the caches of all cores. */
    if (!__STDC_HOSTED__ || buffer->flags & KPN_BUFFER_COPY_OUT)
      view->last = 0;
    if (buffer->flags & KPN_BUFFER_JOURNAL)
      payload->journal = view->base;
  }
  payload->units_filled = payload->units_prepared;
  if (payload->units_prepared < payload->firing.units)
    payload->units_prepared = payload->firing.units;
}

static bool is_saved_by(const struct kpn_buffer *buffer, kpn_word task) {
  return buffer->flags & KPN_BUFFER_SAVED && buffer->task == task;
}

/* Tasks never write the bytes that they rely on, so each copy is filled once. */
static void fill(const struct kpn_buffer *buffer, const struct placement *placement,
                 const struct payload *payload, char *to) {
  kpn_word copies = buffer->flags & KPN_BUFFER_PER_UNIT ? payload->units_prepared : 1;
  const char *from = buffer->flags & KPN_BUFFER_COPY_OUT ? placement->pristine : buffer->origin;
  for (kpn_word unit = payload->units_filled; unit < copies; unit++)
    copy(to + unit * whole_lines_of(buffer->bytes), from, buffer->bytes);
}

/* The view of saved state is of the state itself during its task's firing, and otherwise of the
 * copy, whose address waits in `last` meanwhile. */
void kpn1_begin_firing(const struct kpn_network *network, const struct placement *placement,
                       struct payload *payload, kpn_word task) {
  const struct kpn_buffer *buffer = network->buffers;
  struct kpn_view *view = payload->firing.views;
  if (!network->tasks[task].passes)
    payload->tasks_fired = task + 1;
  if (network->tasks[task].flags & KPN_TASK_SETS_ERRNO)
    *own_errno() = KPN_ERRNO_UNSET;
  for (kpn_word left = network->buffer_count; left--; buffer++, placement++, view++) {
    if (is_saved_by(buffer, task)) {
      view->last = view->base;
      view->base = placement->state;
      copy(view->last, view->base, buffer->bytes);
    }
    if (buffer->flags & KPN_BUFFER_COPY_IN && buffer->task == task)
      fill(buffer, placement, payload, view->base);
  }
}

void kpn1_end_firing(const struct kpn_network *network, struct payload *payload, kpn_word task) {
  const struct kpn_buffer *buffer = network->buffers;
  struct kpn_view *view = payload->firing.views;
  for (kpn_word left = network->buffer_count; left--; buffer++, view++)
    if (is_saved_by(buffer, task))
      view->base = view->last;
}

void kpn1_commit_batch(const struct kpn_network *network, struct placement *placement,
                       const struct payload *payload, struct effects *effects) {
  const struct kpn_buffer *buffer = network->buffers;
  const struct kpn_view *view = payload->firing.views;
  for (kpn_word left = network->buffer_count; left--; buffer++, placement++, view++)
    if (buffer->flags & KPN_BUFFER_COPY_OUT && view->last)
      placement->last = view->last;
  effects->fp_flags |= payload->fp_flags;
  if (payload->error == KPN_ERRNO_UNSET)
    return;
  /* A later strip of an earlier nest comes first in the program. */
  bool in_strips = network->tasks[0].flags & KPN_TASK_STRIPS;
  kpn_word nest = in_strips && payload->stamp.length ? payload->stamp.words[1] : 0;
  if (nest >= effects->error_nest) {
    effects->error = payload->error;
    effects->error_nest = nest;
  }
}

void kpn1_undo_batch(struct kpn_network *network, const struct placement *placement,
                     const struct payload *payload, void (*leave)(struct kpn_network *)) {
  const struct kpn_buffer *buffer = network->buffers;
  const struct kpn_view *view = payload->firing.views;
  for (kpn_word left = network->buffer_count; left--; buffer++, placement++, view++)
    if (buffer->flags & KPN_BUFFER_SAVED && buffer->task < payload->tasks_fired)
      copy(placement->state, view->base, buffer->bytes);
  network->gate->failures++;
  network->pending = payload->journalled;
  network->state[NETWORK_JOURNAL] = (kpn_word)payload->journal;
  network->state[NETWORK_LEAVE] = (kpn_word)leave;
}

/* ---- What tasks call ---- */

static bool precedes(const kpn_word *words, kpn_word length, const struct stamp *other) {
  for (kpn_word i = 0; i < length && i < other->length; i++)
    if (words[i] != other->words[i])
      return words[i] < other->words[i];
  return length < other->length;
}

void kpn1_note_errno(struct kpn_firing *firing, const kpn_word *stamp, kpn_word length) {
  struct payload *payload = (struct payload *)firing;
  int *error = own_errno();
  if (*error != KPN_ERRNO_UNSET &&
      !(payload->error != KPN_ERRNO_UNSET && precedes(stamp, length, &payload->stamp))) {
    payload->error = *error;
    for (payload->stamp.length = length; length--;)
      payload->stamp.words[length] = stamp[length];
  }
  *error = KPN_ERRNO_UNSET;
}

void kpn1_journal(struct kpn_firing *firing, uint64_t result) {
  struct payload *payload = (struct payload *)firing;
  struct journal_entry *entry = &payload->journal[payload->journalled++];
  entry->result = result;
  entry->error = *own_errno();
}

uint64_t kpn1_replay(struct kpn_network *network) {
  const struct journal_entry *entry = (struct journal_entry *)network->state[NETWORK_JOURNAL];
  network->state[NETWORK_JOURNAL] += sizeof *entry;
  uint64_t result = entry->result;
  if (entry->error != KPN_ERRNO_UNSET)
    *own_errno() = entry->error;
  if (--network->pending == 0)
    ((void (*)(struct kpn_network *))network->state[NETWORK_LEAVE])(network);
  return result;
}
