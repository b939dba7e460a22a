/* Dead bytes: those that the loop wrote, and that the network would have left in a copy.
 *
 * Code that is not instrumented, such as libc's, may write them again unseen. So they are filled
 * with a pattern, and count as dead only while it is there. If such code reads them, the program's
 * output changes, as it would with the network. */
#include "audit.h"

/* So many dead bytes on each side must have the pattern too, as one may have it by chance. */
enum { WITNESSES = 4 };

/* The last two units that wrote a cell. */
struct writing_units {
  uint32_t last, before;
};

static unsigned char pattern(kpn_word address) { return 0x80 + address * 37 % 113; }

static void note_unit(struct writing_units *units, uint32_t unit) {
  if (unit > units->last)
    *units = (struct writing_units){unit, units->last};
  else if (unit < units->last && unit > units->before)
    units->before = unit;
}

static bool is_lost(const struct claim *claim, uint32_t unit, struct writing_units units,
                    kpn_word how) {
  const struct run *run = &kpn1_audit_run;
  /* The sequential loop does the unit of a late exit again, in the program's own memory. */
  if (how == END_LATE && unit == run->unit)
    return false;
  uint32_t last = how == END_LATE && units.last == run->unit ? units.before : units.last;
  if (claim->flags & CLAIM_COPY_OUT && unit == last)
    return false;
  if (claim->flags & CLAIM_COMPLETE)
    kpn1_audit_fail("the last copy is incomplete: %s writes bytes of %s in iteration %u that "
                    "iteration %u does not (loop at %s)",
                    run->plan.text + claim->source, run->plan.text + claim->name, unit - 1,
                    last - 1, run->plan.text);
  /* A variable of the loop outlives the run only in the unit that an exit interrupts. */
  return !(claim->flags & CLAIM_SCOPED) || (how == END_FIRST && unit == run->unit);
}

static void kill_bytes(struct line *line, kpn_word address, const struct claim *claim) {
  const char *text = kpn1_audit_run.plan.text;
  kpn_word bytes = (kpn_word)1 << line->shift;
  for (kpn_word byte = address; byte < address + bytes; byte++)
    *(unsigned char *)byte = pattern(byte);
  atomic_store_explicit(&line->dead_name, text + claim->name, memory_order_relaxed);
  atomic_store_explicit(&line->dead_writer, text + claim->source, memory_order_relaxed);
  atomic_store_explicit(&line->dead_loop, text, memory_order_relaxed);
}

void kpn1_audit_bury(kpn_word how) {
  const struct run *run = &kpn1_audit_run;
  size_t bytes = (run->plan.cells + 1) * sizeof(struct writing_units);
  struct writing_units *units = kpn1_audit_allocate(bytes);
  if (!units)
    return;
  __builtin_memset(units, 0, bytes);
  for (const struct listed_line *entry = run->discarded; entry; entry = entry->next) {
    const struct line *line = known_line(entry->address);
    for (int i = 0; i < LINE_BYTES >> line->shift; i++)
      note_unit(&units[run->plan.claims[line->records[i].writer].cell], line->records[i].unit);
  }
  for (const struct listed_line *entry = run->discarded; entry; entry = entry->next) {
    struct line *line = known_line(entry->address);
    uint64_t dead = 0;
    for (int i = 0; i < LINE_BYTES >> line->shift; i++) {
      const struct claim *claim = &run->plan.claims[line->records[i].writer];
      kpn_word address = entry->address + (i << line->shift);
      bool goes_back = claim->flags & CLAIM_WINDOW && run->plan.form == FORM_CHAIN &&
                       is_in_window(&run->plan.copies[claim->copy - 1],
                                    address - run->plan.roots[claim->base], 1);
      if (claim->flags & CLAIM_DISCARDED && !goes_back &&
          is_lost(claim, line->records[i].unit, units[claim->cell], how)) {
        kill_bytes(line, address, claim);
        dead |= mask_of(address, (kpn_word)1 << line->shift);
      }
    }
    atomic_fetch_or_explicit(&line->dead, dead, memory_order_relaxed);
  }
}

void kpn1_audit_check_dead(const char *source, const struct line *line, kpn_word address,
                           kpn_word bytes) {
  kpn_word start = address - address % LINE_BYTES;
  uint64_t dead = atomic_load_explicit(&line->dead, memory_order_relaxed), doubted = 0;
  uint64_t near = mask_of(address, bytes);
  for (int i = 0; i < WITNESSES; i++)
    near |= near << 1 | near >> 1;
  for (uint64_t left = dead & near; left; left &= left - 1) {
    kpn_word byte = start + __builtin_ctzll(left);
    if (*(const unsigned char *)byte != pattern(byte))
      doubted |= left & -left;
  }
  for (int i = 0; i < WITNESSES; i++)
    doubted |= doubted << 1 | doubted >> 1;
  if (dead & mask_of(address, bytes) & ~doubted)
    kpn1_audit_fail("dead memory is read: %s reads %s, after %s wrote it (loop at %s)", source,
                    line->dead_name, line->dead_writer, line->dead_loop);
}
