/* Tests one access against the plan: which claim it falls under, whether it keeps that claim's
 * bounds, and whether the network would give it the same bytes as the sequential loop does. */
#include "audit.h"

/* An access, with the claim that covers it. */
struct touch {
  const struct claim *claim;
  uint16_t number;
  bool writes;
  bool is_unordered;  /* it may go to a copy, and then its order does not matter */
  const char *source; /* in a callee, or null */
};

static const char *verb(bool writes) { return writes ? "writes" : "reads"; }

/* Reports a false fact, with the access that shows it and the earlier one that it meets, if any. */
__attribute__((cold, noinline)) static void fail(const char *fact, const struct touch *touch,
                                                 uint16_t earlier, bool earlier_writes) {
  const struct run *run = &kpn1_audit_run;
  /* A handler's accesses look like those of the call that it interrupts. */
  if (touch->source && kpn1_audit_may_be_in_handler())
    return;
  const char *text = run->plan.text, *call = text + touch->claim->source;
  const struct claim *other = &run->plan.claims[earlier];
  bool is_inside = touch->source && __builtin_strcmp(touch->source, call);
  kpn1_audit_fail("%s: %s%s%s %s %s in iteration %u%s%s%s%s%s (loop at %s)", fact,
                  is_inside ? touch->source : "", is_inside ? ", called at " : "", call,
                  verb(touch->writes), text + touch->claim->name, run->unit - 1,
                  earlier ? ", after " : "", earlier ? text + other->source : "",
                  !earlier         ? ""
                  : earlier_writes ? " wrote it"
                                   : " read it",
                  earlier && other->name != touch->claim->name ? " as " : "",
                  earlier && other->name != touch->claim->name ? text + other->name : "", text);
}

static inline bool is_within(intptr_t offset, kpn_word bytes, intptr_t start, intptr_t end) {
  return start <= offset && offset + (intptr_t)bytes <= end;
}

static inline intptr_t offset_of(const struct claim *claim, kpn_word address) {
  return address - kpn1_audit_run.plan.roots[claim->base];
}

static inline bool is_in_range(const struct claim *claim, kpn_word address, kpn_word bytes) {
  return is_within(offset_of(claim, address), bytes, claim->low, claim->high + 1);
}

/* The bound of a claim that the bytes break, or null. */
__attribute__((always_inline)) static inline const char *
broken_bound(kpn_word number, kpn_word address, kpn_word bytes) {
  const struct run *run = &kpn1_audit_run;
  const struct claim *claim = &run->plan.claims[number];
  if (!(claim->flags & CLAIM_ROOTED))
    return NULL;
  if (!is_in_range(claim, address, bytes))
    return "an access leaves its range";
  intptr_t offset = offset_of(claim, address);
  const struct extent *extent = &run->extents[number];
  if (claim->flags & CLAIM_EXTENT && run->plan.has_extents &&
      !is_within(offset, bytes, extent->offset, extent->offset + extent->size))
    return "an access is not where its formula says";
  if (!claim->copy)
    return NULL;
  const struct copy *copy = &run->plan.copies[claim->copy - 1];
  if (!is_within(offset, bytes, copy->start, copy->end))
    return "an access leaves the span that is copied";
  if (claim->flags & CLAIM_WINDOW && !is_in_window(copy, offset, bytes))
    return "a line buffer overflows";
  return NULL;
}

static inline void attribute(struct touch *touch, kpn_word number) {
  touch->number = number;
  touch->claim = &kpn1_audit_run.plan.claims[number];
}

/* Looks among a statement's reads or writes. Where pointers may lead anywhere, an address can fit
 * several cells. It is then left with the head, which no other cell has to be apart from. */
__attribute__((noinline)) static bool find_claim(struct touch *touch, kpn_word head,
                                                 kpn_word address, kpn_word bytes,
                                                 bool among_writes) {
  const struct run *run = &kpn1_audit_run;
  const struct claim *claims = run->plan.claims;
  bool is_doubtful = run->calling && run->allocated_low <= address && address < run->allocated_high;
  kpn_word found = 0, flags = 0;
  for (kpn_word number = head + 1; number <= head + claims[head].accesses; number++) {
    const struct claim *claim = &claims[number];
    if ((bool)(claim->flags & CLAIM_WRITES) != among_writes || broken_bound(number, address, bytes))
      continue;
    if (claim->flags & CLAIM_CERTAIN) {
      attribute(touch, number);
      return true;
    }
    is_doubtful |= found && claims[found].cell != claim->cell;
    flags |= claim->snapshot ? CLAIM_PER_UNIT : claim->flags;
    found = number;
  }
  if (found && !is_doubtful)
    attribute(touch, found);
  else
    touch->is_unordered = flags & (CLAIM_PER_UNIT | (CLAIM_IN_ORDER & ~claims[head].flags));
  return found;
}

/* For an access that fits no claim. True if it may still be harmless: the plan need not mention a
 * read of what the run never writes, nor memory that the call itself has allocated. */
__attribute__((noinline)) static bool excuse(struct touch *touch, kpn_word head, kpn_word address,
                                             kpn_word bytes) {
  const struct run *run = &kpn1_audit_run;
  const struct claim *claims = run->plan.claims;
  if (run->calling && run->allocated_low <= address && address < run->allocated_high)
    return false;
  kpn_word blamed = 0;
  for (kpn_word number = head + 1; number <= head + claims[head].accesses; number++) {
    const struct claim *claim = &claims[number];
    if ((bool)(claim->flags & CLAIM_WRITES) != touch->writes)
      continue;
    if (claim->flags & CLAIM_TESTED && !is_in_range(claim, address, bytes)) {
      kpn1_audit_end(END_FAILED);
      return false;
    }
    if (claims[head].flags & CLAIM_DIRECT || !broken_bound(number, address, 1) ||
        (touch->writes && is_in_range(claim, address - 1, 1)))
      blamed = number;
  }
  if (blamed) {
    attribute(touch, blamed);
    fail(broken_bound(blamed, address, bytes), touch, 0, false);
  } else if (touch->writes) {
    fail("a statement touches memory that it does not declare", touch, 0, false);
  }
  return !blamed && !touch->writes;
}

static bool are_entangled(kpn_word a, kpn_word b) {
  const struct plan *plan = &kpn1_audit_run.plan;
  kpn_word pair = a < b ? a << 32 | b : b << 32 | a, low = 0, high = plan->entangled_count;
  while (low < high) {
    kpn_word middle = (low + high) / 2;
    if (plan->entangled[middle] == pair)
      return true;
    if (plan->entangled[middle] < pair)
      low = middle + 1;
    else
      high = middle;
  }
  return false;
}

/* `step` is the earlier access's unit in a chain, and else its position. */
static inline bool is_ordered(const struct claim *earlier, int32_t step, const struct claim *now) {
  const struct run *run = &kpn1_audit_run;
  kpn_word back = now->task - earlier->task - 1;
  if (back < 32 && run->plan.passes[now->task] >> back & 1)
    return false;
  bool is_in_order = earlier->task < now->task || now->flags & CLAIM_IN_ORDER;
  is_in_order |= now->flags & CLAIM_SPACED && run->unit - (uint32_t)step >= run->plan.distance;
  if (run->plan.form == FORM_CHAIN)
    return earlier->task <= now->task && (is_in_order || (uint32_t)step == run->unit);
  if (run->plan.form == FORM_WAVEFRONT || is_in_order)
    return step <= run->position;
  return step == run->position;
}

static inline void check_apart(const struct touch *touch, uint16_t earlier, bool earlier_writes) {
  kpn_word cell = kpn1_audit_run.plan.claims[earlier].cell, own = touch->claim->cell;
  if (cell != own && cell && own && !are_entangled(cell, own))
    fail("two cells overlap", touch, earlier, earlier_writes);
}

__attribute__((noinline)) static void judge_pair(const struct touch *touch, uint16_t earlier,
                                                 bool earlier_writes, int32_t step,
                                                 bool follows_own_write) {
  const struct claim *other = &kpn1_audit_run.plan.claims[earlier];
  check_apart(touch, earlier, earlier_writes);
  bool is_other_copy = (touch->claim->flags | other->flags) & CLAIM_PER_UNIT && !follows_own_write;
  is_other_copy |= touch->claim->flags & CLAIM_PER_TRIP && other->task == touch->claim->task;
  if (!is_other_copy && !touch->is_unordered && !is_ordered(other, step, touch->claim))
    fail("two accesses conflict that the plan leaves unordered", touch, earlier, earlier_writes);
}

/* Of two accesses to the same bytes, one of which writes. */
__attribute__((always_inline)) static inline void check_pair(const struct touch *touch,
                                                             uint16_t earlier, bool earlier_writes,
                                                             int32_t step, bool follows_own_write) {
  const struct claim *other = &kpn1_audit_run.plan.claims[earlier];
  if (other->cell != touch->claim->cell || !is_ordered(other, step, touch->claim))
    judge_pair(touch, earlier, earlier_writes, step, follows_own_write);
}

static const char *fact_of_unwritten(uint16_t reader) {
  return kpn1_audit_run.plan.claims[reader].flags & CLAIM_UNWRITTEN
             ? "memory changes that the plan reads only once"
             : "a statement touches memory that it does not declare";
}

__attribute__((always_inline)) static inline void check_last_write(const struct touch *touch,
                                                                   const struct record *record) {
  const struct run *run = &kpn1_audit_run;
  int32_t step = run->plan.form == FORM_CHAIN ? (int32_t)record->unit : record->written_at;
  if (record->writer)
    check_pair(touch, record->writer, true, step, record->unit == run->unit);
}

static inline void record_write(const struct touch *touch, struct record *record) {
  const struct run *run = &kpn1_audit_run;
  bool is_own = record->unit == run->unit;
  if (record->unwritten)
    fail(fact_of_unwritten(record->unwritten), touch, record->unwritten, false);
  check_last_write(touch, record);
  if (record->rival)
    check_apart(touch, record->rival, false);
  if (record->first)
    check_pair(touch, record->first, false, record->first_at, is_own);
  if (record->furthest)
    check_pair(touch, record->furthest, false, record->furthest_at, is_own);
  *record =
      (struct record){.unit = run->unit, .written_at = run->position, .writer = touch->number};
}

static inline void check_copy(const struct touch *touch, const struct record *record) {
  const struct run *run = &kpn1_audit_run;
  kpn_word flags = touch->claim->flags;
  /* Where a variable is declared, it is new: a program may copy bytes of it that it never set. */
  if (flags & CLAIM_SCOPED && record->unit != run->unit)
    return;
  if (record->writer ? flags & CLAIM_PER_UNIT && record->unit != run->unit : flags & CLAIM_BLANK)
    fail("private memory is read before it is written", touch, record->writer, true);
  if (!touch->claim->snapshot)
    return;
  const struct snapshot *snapshot = &run->snapshots[touch->claim->snapshot - 1];
  if (snapshot->unit != run->unit || (record->writer && record->written_at >= snapshot->taken_at))
    fail("a snapshot is out of date", touch, record->writer, true);
}

static inline void record_read(const struct touch *touch, struct record *record) {
  const struct run *run = &kpn1_audit_run;
  const struct claim *claim = touch->claim, *first = &run->plan.claims[record->first];
  check_last_write(touch, record);
  if (claim->flags & (CLAIM_PER_UNIT | CLAIM_BLANK) || claim->snapshot)
    check_copy(touch, record);
  if (touch->is_unordered)
    return;
  bool replaces = !record->first || first->task < claim->task;
  uint16_t dropped = replaces ? record->first : touch->number;
  if (first->cell != claim->cell && run->plan.claims[dropped].cell)
    record->rival = dropped;
  if (replaces) {
    record->first = touch->number;
    record->first_at = run->plan.form == FORM_CHAIN ? (int32_t)run->unit : run->position;
  }
  if (run->plan.form != FORM_CHAIN && (!record->furthest || record->furthest_at < run->position)) {
    record->furthest = touch->number;
    record->furthest_at = run->position;
  }
}

static bool list_line(struct line *line, kpn_word address) {
  struct listed_line *entry = kpn1_audit_allocate(sizeof *entry);
  if (entry) {
    *entry = (struct listed_line){kpn1_audit_run.discarded, address - address % LINE_BYTES};
    kpn1_audit_run.discarded = entry;
    line->is_listed = true;
  }
  return entry;
}

void kpn1_audit_touch(kpn_word head, const char *source, kpn_word address, kpn_word bytes,
                      bool writes) {
  const struct plan *plan = &kpn1_audit_run.plan;
  struct touch touch = {.writes = writes, .source = source};
  attribute(&touch, head);
  bool is_unwritten = touch.claim->flags & CLAIM_UNWRITTEN;
  if (bytes == 0)
    return;
  if (touch.claim->flags & CLAIM_DIRECT && !broken_bound(head + 1, address, bytes)) {
    attribute(&touch, head + 1);
  } else if (!find_claim(&touch, head, address, bytes, writes) &&
             /* A callee may declare only that it writes what it then reads. */
             (writes || !find_claim(&touch, head, address, bytes, true))) {
    if (!excuse(&touch, head, address, bytes)) {
      if (writes)
        kpn1_audit_forget(address, bytes, false);
      return;
    }
    is_unwritten = true;
  }

  bool is_discarded = writes && touch.claim->flags & CLAIM_DISCARDED;
  for (kpn_word step; bytes; address += step, bytes -= step) {
    step = in_line(address, bytes);
    struct line *line = recorded_line(address, step);
    if (!line || (is_discarded && !line->is_listed && !list_line(line, address))) {
      kpn1_audit_abandon();
      return;
    }
    note_liveness(source ? source : plan->text + touch.claim->source, line, address, step, writes);
    struct record *record = line->records + (address % LINE_BYTES >> line->shift);
    for (struct record *end = record + (step >> line->shift); record < end; record++) {
      if (writes)
        record_write(&touch, record);
      else if (!is_unwritten)
        record_read(&touch, record);
      else if (record->writer)
        fail(fact_of_unwritten(head), &touch, record->writer, true);
      else
        record->unwritten = head;
    }
  }
}
