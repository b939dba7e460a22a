/* A table of three levels leads from an address to its line. A line's records come from an arena
 * that each run starts afresh, so a short run pays only for the lines that it touches. */
#include "audit.h"

static const size_t ARENA_BYTES = (size_t)4 << 30, CROWDED_BYTES = 256 << 20;

_Atomic(void *) kpn1_audit_directory[FAN_OUT];

struct arena kpn1_audit_arena;

bool kpn1_audit_reset(void) {
  struct arena *arena = &kpn1_audit_arena;
  if (arena->generation == UINT32_MAX)
    return false;
  if (!arena->start)
    arena->start = kpn1_audit_map(ARENA_BYTES);
  arena->used = 0;
  arena->generation++;
  return arena->start;
}

void *kpn1_audit_allocate(size_t bytes) {
  struct arena *arena = &kpn1_audit_arena;
  if (bytes > ARENA_BYTES - arena->used)
    return NULL;
  void *start = arena->start + arena->used;
  arena->used += (bytes + sizeof(kpn_word) - 1) & -sizeof(kpn_word);
  return start;
}

bool kpn1_audit_is_crowded(void) { return kpn1_audit_arena.used > CROWDED_BYTES; }

/* Only the running thread adds tables. The release pairs with the acquires in known_line. */
static void *table_at(_Atomic(void *) *entry, size_t bytes) {
  if (!atomic_load_explicit(entry, memory_order_relaxed))
    atomic_store_explicit(entry, kpn1_audit_map(bytes), memory_order_release);
  return atomic_load_explicit(entry, memory_order_relaxed);
}

static struct line *new_line(kpn_word address) {
  _Atomic(void *) *leaves =
      table_at(&kpn1_audit_directory[(address >> 32) % FAN_OUT], FAN_OUT * sizeof *leaves);
  if (leaves)
    table_at(&leaves[address / LEAF_BYTES % FAN_OUT],
             LEAF_BYTES / LINE_BYTES * sizeof(struct line));
  return known_line(address);
}

__attribute__((noinline)) struct line *kpn1_audit_divide_line(kpn_word address, unsigned shift) {
  struct line *line = known_line(address);
  if (!line && !(line = new_line(address)))
    return NULL;
  bool is_current = line->generation == kpn1_audit_arena.generation;
  size_t count = LINE_BYTES >> shift;
  struct record *records = kpn1_audit_allocate(count * sizeof *records);
  if (!records)
    return NULL;
  if (is_current) {
    for (size_t i = 0; i < count; i++)
      records[i] = line->records[i >> (line->shift - shift)];
  } else {
    __builtin_memset(records, 0, count * sizeof *records);
    line->is_listed = false;
  }
  line->records = records;
  line->shift = shift;
  line->generation = kpn1_audit_arena.generation;
  return line;
}

void kpn1_audit_forget(kpn_word address, kpn_word bytes, bool records) {
  for (kpn_word step; bytes; address += step, bytes -= step) {
    struct line *line = known_line(address);
    if (!line) {
      step = LEAF_BYTES - address % LEAF_BYTES;
      step = step < bytes ? step : bytes;
      continue;
    }
    step = in_line(address, bytes);
    note_liveness(NULL, line, address, step, true);
    if (!records || line->generation != kpn1_audit_arena.generation)
      continue;
    if (!recorded_line(address, step)) {
      kpn1_audit_abandon();
      records = false;
      continue;
    }
    __builtin_memset(line->records + (address % LINE_BYTES >> line->shift), 0,
                     (step >> line->shift) * sizeof *line->records);
  }
}
