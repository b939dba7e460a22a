/* Fits a run into the arena, one mapping that is kept from run to run:
 *
 *     arena   placements, cursors, loads, order, claims, relocated state, slots
 *     slot    struct slot, views, marks, generators, each buffer's data
 *
 * Nothing in a slot is touched until a batch needs it. */
#include "run.h"
#include "settings.h"
#include <string.h>

struct {
  char *start;
  size_t bytes;
} kpn1_arena;

/* What is charged for the runtime's own records. pass/src/model/footprint.rs mirrors these and
 * needs_of, so that the compiler can tell to the byte what fits. */
enum {
  /* Room for any address modulo 64, and an empty line against false sharing by the prefetcher. */
  PADDING = 3 * CACHE_LINE,
  RUN_BYTES = 4 * CACHE_LINE,
  TASK_BYTES = 64,
  PLACEMENT_BYTES = 64,
  SLOT_BYTES = 10 * CACHE_LINE,
  VIEW_BYTES = 16,
  MARK_BYTES = 16,
  GENERATORS_BYTES = 5 * CACHE_LINE,
  CLAIMS_BYTES = (3 << 20) + (652 << 10),
};

_Static_assert(sizeof(struct cursor) + sizeof(struct task_load) <= TASK_BYTES, "too large");
_Static_assert(sizeof(struct claims) <= CLAIMS_BYTES, "too large");
_Static_assert(sizeof(struct placement) <= PLACEMENT_BYTES, "too large");
/* The views and the marks each end on a line, and the ring's order has under two entries a slot. */
_Static_assert(sizeof(struct slot) + 2 * CACHE_LINE + 2 * sizeof(void *) <= SLOT_BYTES,
               "too large");
_Static_assert(sizeof(struct kpn_view) <= VIEW_BYTES, "too large");
_Static_assert(sizeof(struct port_mark) <= MARK_BYTES, "too large");
_Static_assert(sizeof(struct port_generators) <= GENERATORS_BYTES, "too large");

struct needs {
  uint64_t fixed, per_slot, per_unit;
};

struct shape {
  uint64_t slots, capacity;
};

static uint64_t stride_of(const struct kpn_buffer *buffer) {
  if (is_state(buffer) || !(buffer->flags & (KPN_BUFFER_PER_UNIT | KPN_BUFFER_JOURNAL)))
    return 0;
  bool copied = buffer->flags & (KPN_BUFFER_COPY_IN | KPN_BUFFER_COPY_OUT);
  return copied ? whole_lines(buffer->bytes) : buffer->bytes;
}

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
  return run->drawing_task == NO_TASK ? 0 : GENERATORS_BYTES;
}

static struct needs needs_of(const struct run *run) {
  const struct kpn_network *network = run->network;
  struct needs needs = {
      .fixed =
          RUN_BYTES + network->task_count * TASK_BYTES + network->buffer_count * PLACEMENT_BYTES,
      .per_slot =
          SLOT_BYTES + network->buffer_count * VIEW_BYTES + network->stream_count * MARK_BYTES,
  };
  needs.fixed += run->has_claims ? CLAIMS_BYTES : 0;
  needs.per_slot += generators_bytes(run);
  for (kpn_word i = 0; i < network->buffer_count; i++) {
    const struct kpn_buffer *buffer = &network->buffers[i];
    if (buffer->flags & KPN_BUFFER_WRITTEN_BACK)
      needs.fixed = plus(needs.fixed, times(plus(buffer->bytes, PADDING), 2));
    needs.per_slot = plus(needs.per_slot, plus(batch_bytes_of(buffer), PADDING));
    needs.per_unit = plus(needs.per_unit, stride_of(buffer));
  }
  return needs;
}

static uint64_t slot_bytes_for(struct needs needs, uint64_t capacity) {
  return plus(needs.per_slot, times(needs.per_unit, capacity));
}

/* Gives up room to widen the window first, then batch size, then all but the narrowest window. */
static bool choose_shape(const struct run *run, struct needs needs, uint64_t budget,
                         struct shape *shape) {
  uint64_t spare = spare_slots(run);
  struct windows windows = windows_of(run);
  if (windows.narrowest == 0 ||
      plus(needs.fixed, times(slot_bytes_for(needs, 1), windows.narrowest + spare)) > budget)
    return false;
  budget -= needs.fixed;
  /* A power of two, so that a site's runs tend to touch the same pages. */
  uint64_t ideal = power_of_two_from(kpn1_batching_ideal(&run->batching));
  uint64_t slots =
      clamp(budget / slot_bytes_for(needs, ideal), windows.first + spare, windows.widest + spare);
  shape->slots = min(slots, budget / slot_bytes_for(needs, 1));
  uint64_t room = budget / shape->slots - needs.per_slot;
  uint64_t fits = needs.per_unit ? room / needs.per_unit : UINT64_MAX;
  /* Units may turn out to be much cheaper than they look now. */
  shape->capacity = clamp(fits, 1, min(64 * ideal, MAX_BATCH_UNITS));
  if (run->network->most_units)
    shape->capacity = min(shape->capacity, run->network->most_units);
  return true;
}

size_t kpn1_arena_bytes(void) { return kpn1_arena.bytes; }

void kpn1_free_arena(void) {
  if (kpn1_arena.start)
    kpn1_port_unmap(kpn1_arena.start, kpn1_arena.bytes);
  kpn1_arena.start = NULL;
  kpn1_arena.bytes = 0;
}

static bool reserve(size_t bytes) {
  if (bytes <= kpn1_arena.bytes)
    return true;
  char *start = kpn1_port_map(bytes);
  if (!start)
    return false;
  kpn1_free_arena();
  kpn1_arena.start = start;
  kpn1_arena.bytes = bytes;
  return true;
}

static void *carve(char **next, size_t bytes) {
  void *start = *next;
  *next += whole_lines(bytes);
  return start;
}

static size_t misalignment_of(const struct kpn_buffer *buffer) {
  return buffer->flags & KPN_BUFFER_JOURNAL ? 0 : (uintptr_t)buffer->origin % CACHE_LINE;
}

/* What `bytes` of the buffer take up, within the PADDING that needs_of allows. */
static size_t extent_of(const struct kpn_buffer *buffer, size_t bytes) {
  return whole_lines(misalignment_of(buffer) + bytes) + CACHE_LINE;
}

static char *carve_like(char **next, const struct kpn_buffer *buffer) {
  return (char *)carve(next, extent_of(buffer, buffer->bytes)) + misalignment_of(buffer);
}

static void place(struct run *run, struct shape shape) {
  const struct kpn_network *network = run->network;
  struct ring *ring = &run->ring;
  char *next = kpn1_arena.start;
  kpn_word widest = shape.slots - spare_slots(run);
  *ring = (struct ring){
      .end = UINT64_MAX,
      .window = min(windows_of(run).first, widest),
      .tasks = network->tasks,
      .task_count = network->task_count,
      .widest_window = widest,
      .order_mask = power_of_two_from(widest) - 1,
  };
  ring->cursors = carve(&next, network->task_count * sizeof *ring->cursors);
  run->loads = carve(&next, network->task_count * sizeof *run->loads);
  memset(kpn1_arena.start, 0, next - kpn1_arena.start);
  ring->order = carve(&next, (ring->order_mask + 1) * sizeof *ring->order);
  run->placements = carve(&next, network->buffer_count * sizeof *run->placements);
  run->claims = carve(&next, run->has_claims ? CLAIMS_BYTES : 0);

  size_t data_bytes = 0;
  for (kpn_word i = 0; i < network->buffer_count; i++) {
    const struct kpn_buffer *buffer = &network->buffers[i];
    struct placement *placement = &run->placements[i];
    *placement = (struct placement){.offset = data_bytes + misalignment_of(buffer),
                                    .stride = stride_of(buffer),
                                    .state = buffer->origin};
    data_bytes += extent_of(buffer, batch_bytes_of(buffer) + placement->stride * shape.capacity);
    if (buffer->flags & KPN_BUFFER_WRITTEN_BACK) {
      placement->state = carve_like(&next, buffer);
      placement->pristine = carve_like(&next, buffer);
    }
  }
  ring->slots = next;
  ring->slot_bytes = run->data_offset + data_bytes;
  run->batching.capacity = shape.capacity;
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
    size_t bytes = needs.fixed + shape.slots * slot_bytes_for(needs, shape.capacity);
    if (reserve(bytes)) {
      place(run, shape);
      return bytes;
    }
    budget = bytes / 4;
  }
  return 0;
}
