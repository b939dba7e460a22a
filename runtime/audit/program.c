/* The accesses and the objects of the whole program. An access counts for a statement if a planned
 * loop has called it, and otherwise only has to keep off dead bytes. */
#include "audit.h"

static inline bool is_in_a_call(void) { return is_running() && kpn1_audit_run.calling; }

__attribute__((noinline)) static void note_elsewhere(const char *source, kpn_word address,
                                                     kpn_word bytes, bool writes) {
  for (kpn_word step; bytes; address += step, bytes -= step) {
    step = in_line(address, bytes);
    struct line *line = known_line(address);
    if (line)
      note_liveness(source, line, address, step, writes);
  }
}

__attribute__((always_inline)) static inline void note(const char *source, kpn_word address,
                                                       kpn_word bytes, bool writes) {
  const struct run *run = &kpn1_audit_run;
  if (is_in_a_call()) {
    kpn_word frame = (kpn_word)__builtin_frame_address(0);
    if (frame > run->stack) /* a signal handler has jumped out of the run */
      kpn1_audit_abandon();
    else if (address < frame || address >= run->stack) /* each task has a stack of its own */
      kpn1_audit_touch(run->calling, source, address, bytes, writes);
    return;
  }
  const struct line *line = known_line(address);
  if (in_line(address, bytes) < bytes ||
      (line && atomic_load_explicit(&line->dead, memory_order_relaxed)))
    note_elsewhere(source, address, bytes, writes);
}

void kpn1_audit_read(const char *source, kpn_word address, kpn_word bytes) {
  note(source, address, bytes, false);
}

void kpn1_audit_write(const char *source, kpn_word address, kpn_word bytes) {
  note(source, address, bytes, true);
}

void kpn1_audit_access(kpn_word head, kpn_word address, kpn_word bytes, intptr_t offset,
                       intptr_t size, kpn_word writes) {
  if (!is_running()) {
    note_elsewhere("the loop's last iterations", address, bytes, writes);
    return;
  }
  struct run *run = &kpn1_audit_run;
  if (run->plan.claims[head].accesses)
    run->extents[head + 1] = (struct extent){offset, size};
  kpn1_audit_touch(head, NULL, address, bytes, writes);
}

void kpn1_audit_variable(kpn_word address, kpn_word bytes) {
  struct run *run = &kpn1_audit_run;
  /* A structure that is passed by value lies at the bottom of the caller's frame. */
  if (is_in_a_call() && address + bytes > run->stack && !kpn1_audit_may_be_in_handler())
    run->stack = address + bytes;
  kpn1_audit_forget(address, bytes, false);
}

void kpn1_audit_allocation(const void *start, kpn_word count, kpn_word size) {
  struct run *run = &kpn1_audit_run;
  if (!start)
    return;
  kpn_word address = (kpn_word)start, end = address + count * size;
  if (is_in_a_call()) {
    run->allocated_low = address < run->allocated_low ? address : run->allocated_low;
    run->allocated_high = end >= run->allocated_high ? end + 1 : run->allocated_high;
  }
  /* Even an empty block has a first byte, which stands for it when it is freed. */
  kpn1_audit_forget(address, end - address + (end == address), is_running());
}
