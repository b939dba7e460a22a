/* Fits a run into the arena of its seat, one mapping that is kept from run to run:
 *
 *     arena   placements, cursors, loads, order, claims, relocated state, line buffers, slots
 *     slot    struct slot, views, marks, generators, each buffer's data
 *
 * Nothing in a slot is touched until a batch needs it. */
#include "core/lines.h"
#include "run.h"
#include "settings.h"
#include <string.h>

struct arena {
  char *start;
  size_t bytes;
} kpn1_arenas[SEATS];

_Static_assert(sizeof(struct cursor) + sizeof(struct task_load) <= KPN_HOSTED_TASK_BYTES,
               "too large");
_Static_assert(sizeof(struct claims) <= KPN_HOSTED_CLAIMS_BYTES, "too large");
/* The views and the marks each end on a line, and the ring's order has under two entries a slot. */
_Static_assert(sizeof(struct slot) + 2 * CACHE_LINE + 2 * sizeof(void *) <= KPN_HOSTED_SLOT_BYTES,
               "too large");
_Static_assert(sizeof(struct port_mark) <= KPN_MARK_BYTES, "too large");
_Static_assert(sizeof(struct port_generators) <= KPN_HOSTED_GENERATORS_BYTES, "too large");

struct needs {
  uint64_t fixed, per_slot, per_unit;
};

struct shape {
  uint64_t slots, capacity, window;
  uint64_t ring_room, ring_bytes; /* that line buffers may take, and do */
};

static uint64_t batch_bytes_of(const struct kpn_buffer *buffer) {
  bool once = is_state(buffer) ? buffer->flags & KPN_BUFFER_SAVED : stride_of(buffer) == 0;
  return once ? buffer->bytes : 0;
}

static kpn_word power_of_two_from(uint64_t least) {
  kpn_word power = 1;
  while (power < least)
    power *= 2;
  return power;
}

/* Batches in flight. The scheduler widens the window on stalls, and only memory narrows it. */
struct windows {
  uint64_t narrowest, first, widest;
};

static struct windows windows_of(const struct run *run) {
  const struct settings *settings = kpn1_settings();
  const struct kpn_site *site = run->network->site;
  if (settings->slots_requested)
    return (struct windows){settings->slots, settings->slots, settings->slots};
  /* The model assumes all the workers that its rate takes. Fewer cannot use more slots than these:
   * one in the hands of each, and one waiting at each task. */
  uint64_t floor = min(site->least_slots, run->workers + run->network->task_count);
  /* Each worker can hold a batch and have another waiting. */
  uint64_t first = max(2 * run->workers + 2, floor);
  /* Nothing overlaps in one slot, so it is used only where the model was asked what fits. */
  return (struct windows){site->most_bytes ? 1 : 2, first, max(4 * run->workers + 24, first)};
}

/* Each COPY_OUT buffer can pin one slot. */
static uint64_t spare_slots(const struct run *run) { return run->may_fail ? run->copies_out : 0; }

static size_t generators_bytes(const struct run *run) {
  return run->drawing_task == NO_TASK ? 0 : KPN_HOSTED_GENERATORS_BYTES;
}

/* pass/src/model/footprint.rs adds up the same. */
static struct needs needs_of(const struct run *run) {
  const struct kpn_network *network = run->network;
  struct needs needs = {
      .fixed = KPN_HOSTED_RUN_BYTES + network->task_count * KPN_HOSTED_TASK_BYTES +
               network->buffer_count * KPN_PLACEMENT_BYTES,
      .per_slot = KPN_HOSTED_SLOT_BYTES + network->buffer_count * KPN_VIEW_BYTES +
                  network->stream_count * KPN_MARK_BYTES,
  };
  needs.fixed += run->has_claims ? KPN_HOSTED_CLAIMS_BYTES : 0;
  needs.per_slot += generators_bytes(run);
  for (kpn_word i = 0; i < network->buffer_count; i++) {
    const struct kpn_buffer *buffer = &network->buffers[i];
    if (buffer->flags & KPN_BUFFER_WRITTEN_BACK)
      needs.fixed = plus(needs.fixed, times(plus(buffer->bytes, KPN_HOSTED_PADDING), 2));
    needs.per_slot = plus(needs.per_slot, plus(batch_bytes_of(buffer), KPN_HOSTED_PADDING));
    needs.per_unit = plus(needs.per_unit, stride_of(buffer));
  }
  return needs;
}

static uint64_t slot_bytes_for(struct needs needs, uint64_t capacity) {
  return plus(needs.per_slot, times(needs.per_unit, capacity));
}

/* More than this would buy no speed. Large units make do with fewer slots than the first window. */
static uint64_t useful_bytes(const struct run *run, struct needs needs, struct windows windows) {
  uint64_t units = kpn1_batching_least(&run->batching, run->site.round_ps);
  uint64_t slots = units > 1 ? windows.first : max(least_in_flight(run), windows.narrowest);
  return max(run->workers * WORKER_BYTES,
             times(slot_bytes_for(needs, units), slots + spare_slots(run)));
}

/* Gives up room to widen the window first, then batch size, then all but the narrowest window. */
static bool choose_shape(const struct run *run, struct needs needs, uint64_t budget,
                         struct shape *shape) {
  uint64_t spare = spare_slots(run);
  *shape = (struct shape){0};
  struct windows windows = windows_of(run);
  if (windows.narrowest == 0 ||
      plus(needs.fixed, times(slot_bytes_for(needs, 1), windows.narrowest + spare)) > budget)
    return false;
  budget = min(budget - needs.fixed, useful_bytes(run, needs, windows));
  /* A power of two, so that a site's runs tend to touch the same pages. */
  uint64_t ideal = power_of_two_from(kpn1_batching_largest(&run->batching));
  uint64_t slots =
      clamp(budget / slot_bytes_for(needs, ideal), windows.first + spare, windows.widest + spare);
  shape->slots = min(slots, budget / slot_bytes_for(needs, 1));
  uint64_t room = budget / shape->slots - needs.per_slot;
  uint64_t fits = needs.per_unit ? room / needs.per_unit : UINT64_MAX;
  /* Units may turn out to be much cheaper than they look now. */
  shape->capacity = clamp(fits, 1, min(64 * ideal, MAX_BATCH_UNITS));
  if (run->network->most_units)
    shape->capacity = min(shape->capacity, run->network->most_units);
  shape->window = min(windows.first, shape->slots - spare);
  return true;
}

static uint64_t bytes_of(struct needs needs, struct shape shape) {
  return needs.fixed + shape.ring_bytes + shape.slots * slot_bytes_for(needs, shape.capacity);
}

/* Line buffers get what the slots leave. They hold only so many rows, so the window is fixed. */
static void add_rings(const struct run *run, struct needs needs, uint64_t budget,
                      struct shape *shape) {
  struct shape with = *shape;
  with.capacity = min(with.capacity, kpn1_lines_most_rows(run));
  with.slots = with.window + spare_slots(run);
  with.ring_room = budget - bytes_of(needs, with);
  for (kpn_word i = 0; i < run->network->buffer_count; i++)
    with.ring_bytes += kpn1_lines_size(run, i, &(struct placement){0}, with.capacity, with.window,
                                       with.ring_room - with.ring_bytes);
  if (with.ring_bytes)
    *shape = with;
}

size_t kpn1_arena_bytes(unsigned seat) { return kpn1_arenas[seat].bytes; }

static void replace(struct arena *arena, struct arena other) {
  if (arena->start)
    kpn1_port_unmap(arena->start, arena->bytes);
  *arena = other;
}

void kpn1_free_arenas(void) {
  for (unsigned seat = 0; seat < SEATS; seat++)
    replace(&kpn1_arenas[seat], (struct arena){0});
}

static bool reserve(struct arena *arena, size_t bytes) {
  char *start = bytes > arena->bytes ? kpn1_port_map(bytes) : NULL;
  if (start)
    replace(arena, (struct arena){start, bytes});
  return bytes <= arena->bytes;
}

static void *carve(char **next, size_t bytes) {
  void *start = *next;
  *next += whole_lines(bytes);
  return start;
}

static size_t misalignment_of(const struct kpn_buffer *buffer) {
  return buffer->flags & KPN_BUFFER_JOURNAL ? 0 : (uintptr_t)buffer->origin % CACHE_LINE;
}

/* What `bytes` of the buffer take up, within the KPN_HOSTED_PADDING that needs_of allows. */
static size_t extent_of(const struct kpn_buffer *buffer, size_t bytes) {
  return whole_lines(misalignment_of(buffer) + bytes) + CACHE_LINE;
}

static char *carve_like(char **next, const struct kpn_buffer *buffer) {
  return (char *)carve(next, extent_of(buffer, buffer->bytes)) + misalignment_of(buffer);
}

static void place(struct run *run, struct shape shape) {
  const struct kpn_network *network = run->network;
  struct ring *ring = &run->ring;
  char *const start = kpn1_arenas[run->seat].start, *next = start;
  kpn_word widest = shape.slots - spare_slots(run);
  *ring = (struct ring){
      .end = UINT64_MAX,
      .window = shape.window,
      .tasks = network->tasks,
      .task_count = network->task_count,
      .widest_window = widest,
      .order_mask = power_of_two_from(widest) - 1,
  };
  ring->cursors = carve(&next, network->task_count * sizeof *ring->cursors);
  run->loads = carve(&next, network->task_count * sizeof *run->loads);
  memset(start, 0, next - start);
  ring->order = carve(&next, (ring->order_mask + 1) * sizeof *ring->order);
  run->placements = carve(&next, network->buffer_count * sizeof *run->placements);
  run->claims = carve(&next, run->has_claims ? KPN_HOSTED_CLAIMS_BYTES : 0);

  for (kpn_word i = 0; i < network->buffer_count; i++) {
    const struct kpn_buffer *buffer = &network->buffers[i];
    struct placement *placement = &run->placements[i];
    *placement = (struct placement){.state = buffer->origin};
    if (buffer->flags & KPN_BUFFER_WRITTEN_BACK) {
      placement->state = carve_like(&next, buffer);
      placement->pristine = carve_like(&next, buffer);
    }
    size_t bytes =
        kpn1_lines_size(run, i, placement, shape.capacity, shape.window, shape.ring_room);
    if (bytes)
      placement->start = (char *)carve(&next, bytes) + ring_offset(lines_of(buffer));
    shape.ring_room -= bytes;
  }
  ring->slots = next;
  next += run->data_offset;
  for (kpn_word i = 0; i < network->buffer_count; i++) {
    const struct kpn_buffer *buffer = &network->buffers[i];
    if (lines_of(buffer))
      continue;
    run->placements[i].start = next + misalignment_of(buffer);
    next += extent_of(buffer, batch_bytes_of(buffer) + stride_of(buffer) * shape.capacity);
  }
  ring->slot_bytes = next - ring->slots;
  run->batching.capacity = shape.capacity;
  if ((run->has_rings = shape.ring_bytes))
    run->batching.chunking.share = 0;
}

size_t kpn1_lay_out(struct run *run, uint64_t budget) {
  const struct kpn_network *network = run->network;
  run->marks_offset =
      whole_lines(sizeof(struct slot) + network->buffer_count * sizeof(struct kpn_view));
  run->generators_offset =
      whole_lines(run->marks_offset + network->stream_count * sizeof(struct port_mark));
  run->data_offset = run->generators_offset + generators_bytes(run);
  struct needs needs = needs_of(run);
  run->batching.sent_bytes = needs.per_unit;
  for (struct shape shape; choose_shape(run, needs, budget, &shape);) {
    add_rings(run, needs, budget, &shape);
    size_t bytes = bytes_of(needs, shape);
    if (reserve(&kpn1_arenas[run->seat], bytes)) {
      place(run, shape);
      return bytes;
    }
    budget = bytes / 4;
  }
  return 0;
}
