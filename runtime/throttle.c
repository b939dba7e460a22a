/* Keeps the heap that batches in flight hold within the run's budget. The oldest batch always goes
 * on, so this cannot stall a run. Sizes that depend on data are taken to be their recent peak. */
#include "run.h"

enum { UNFORESEEN_NS = MICROSECONDS(40) };

static struct kpn_heap expected(const struct run *run) {
  struct kpn_heap known = run->network->heap, varied = run->site.varied_heap;
  return (struct kpn_heap){min(plus(known.passed_bytes, varied.passed_bytes), SIZE_MAX),
                           min(plus(known.scratch_bytes, varied.scratch_bytes), SIZE_MAX)};
}

/* More than this would buy no speed. */
static uint64_t useful_bytes(const struct run *run, struct kpn_heap heap) {
  uint64_t passed =
      max(run->workers * WORKER_BYTES, times(heap.passed_bytes, least_in_flight(run)));
  return plus(passed, times(heap.scratch_bytes, run->workers));
}

/* Each thread has an arena of malloc's, which keeps the most that the thread has held. So large
 * blocks are shared out evenly, among no more workers than there is room for. */
static bool has_own_room(const struct run *run, kpn_word task, unsigned worker) {
  struct kpn_heap heap = expected(run);
  uint64_t unit_bytes = heap_of(heap, 1, 1);
  if (has_flag(run, task, KPN_TASK_CALLER) ||
      times(unit_bytes, least_in_flight(run)) <= run->workers * WORKER_BYTES)
    return true;
  uint64_t units = max(min(run->heap.budget, useful_bytes(run, heap)) / unit_bytes, 1), held = 0;
  uint64_t workers = min(units, run->workers);
  for (uint64_t batch = run->ring.tail; batch < run->ring.cursors[task].next; batch++)
    held += ring_slot(&run->ring, batch)->allocator == worker;
  return (worker < workers || workers == run->workers) &&
         (heap.passed_bytes < heap.scratch_bytes || held < (units + workers - 1) / workers);
}

bool kpn1_throttle_admits(const struct run *run, kpn_word task, unsigned worker) {
  if (!has_own_room(run, task, worker))
    return false;
  const struct ring *ring = &run->ring;
  uint64_t batch = ring->cursors[task].next;
  if (batch == ring->tail)
    return true;
  if (run->network->tasks[task].flags & KPN_TASK_SIZES_VARY && !run->site.heap_measured)
    return false;
  uint64_t end = run->batching.issued + 1;
  if (task > 0)
    end =
        ring_slot(ring, batch)->payload.firing.first + ring_slot(ring, batch)->payload.firing.units;
  uint64_t units = end - ring_slot(ring, ring->tail)->payload.firing.first;
  /* Only a firing holds scratch. */
  uint64_t firings = 1;
  for (kpn_word other = 0; other < ring->task_count; other++)
    if (run->network->tasks[other].flags & KPN_TASK_ALLOCATES)
      firings += ring->cursors[other].next - ring->cursors[other].done;
  struct kpn_heap heap = expected(run);
  return heap_of(heap, firings, units) <= min(run->heap.budget, useful_bytes(run, heap));
}

uint64_t kpn1_throttle_most_units(const struct run *run) {
  struct kpn_heap heap = expected(run);
  uint64_t scratch = min(times(heap.scratch_bytes, run->workers), run->heap.budget);
  struct kpn_heap passed = {.passed_bytes = heap.passed_bytes};
  uint64_t units = min(heap_units(passed, run->ring.widest_window, run->heap.budget - scratch),
                       heap_units(passed, run->ring.window, useful_bytes(run, passed)));
  if (run->heap.passes_varied) {
    uint64_t brief = run->site.heap_measured ? count_in(UNFORESEEN_NS, run->batching.unit_ps) : 1;
    units = min(units, min(brief, MOST_UNFORESEEN_UNITS));
  }
  return max(units, 1);
}

void kpn1_throttle_observe(struct run *run, const struct slot *slot, kpn_word task) {
  struct kpn_heap *peak = &run->site.varied_heap;
  kpn_word passed = slot->heap.passed_bytes / slot->payload.firing.units;
  run->site.heap_measured |= task == run->heap.last_varied;
  /* Only once the batch that set the peak has left the ring. */
  if (slot->batch > run->heap.peak_batch + run->ring.widest_window) {
    *peak = (struct kpn_heap){peak->passed_bytes / 2, peak->scratch_bytes / 2};
    run->heap.peak_batch = slot->batch;
  }
  if (passed > peak->passed_bytes || slot->heap.scratch_bytes > peak->scratch_bytes) {
    *peak = (struct kpn_heap){max(passed, peak->passed_bytes),
                              max(slot->heap.scratch_bytes, peak->scratch_bytes)};
    run->heap.peak_batch = max(run->heap.peak_batch, slot->batch);
  }
}
