/* The course of a run: its units, its calls, what it sends, and its end. */
#include "audit.h"
#include <stdio.h>
#include <stdlib.h>

enum {
  MOST_STEPS = 1 << 30,  /* units or snapshots, as records have 32 bits for them */
  MOST_FUEL = 1 << 16,   /* between the tries of a guard that keeps failing */
  READS_IN_A_ROW = 1021, /* a prime, so that each input call of a unit has its turn */
};

struct run kpn1_audit_run;

kpn_word kpn1_audit_ask(struct kpn_gate *gate, kpn_word *fuel) {
  *fuel = gate->state[0] + 1;
  if (gate->state[0] < MOST_FUEL)
    gate->state[0] = 2 * gate->state[0] + 1;
  return !atomic_load_explicit(&kpn1_audit_run.owner, memory_order_relaxed);
}

/* The release pairs with the acquire in kpn1_audit_begin. */
void kpn1_audit_abandon(void) {
  atomic_store_explicit(&kpn1_audit_run.owner, NULL, memory_order_release);
}

void kpn1_audit_begin(const struct plan *plan, struct kpn_gate *gate) {
  struct run *run = &kpn1_audit_run;
  void *nobody = NULL;
  if (!atomic_compare_exchange_strong_explicit(&run->owner, &nobody, __builtin_thread_pointer(),
                                               memory_order_acquire, memory_order_relaxed))
    return;
  if (!kpn1_audit_reset()) {
    kpn1_audit_abandon();
    return;
  }
  gate->state[0] = 0;
  run->plan = *plan;
  run->unit = run->position = run->calling = 0;
  run->discarded = NULL;
  run->extents = kpn1_audit_allocate(plan->claim_count * sizeof *run->extents);
  run->snapshots = kpn1_audit_allocate(plan->snapshots * sizeof *run->snapshots);
  __builtin_memset(run->snapshots, 0, plan->snapshots * sizeof *run->snapshots);
}

kpn_word kpn1_audit_unit(void) {
  struct run *run = &kpn1_audit_run;
  if (!is_running())
    return false;
  if (run->unit >= run->plan.limit || run->unit >= MOST_STEPS || run->position >= MOST_STEPS ||
      kpn1_audit_is_crowded()) {
    kpn1_audit_end(END_PAUSED);
    return false;
  }
  run->unit++;
  for (kpn_word i = 0; i < run->plan.room_count; i++)
    run->plan.rooms[i].used = 0;
  return true;
}

static void write_stats(const struct run *run, kpn_word how) {
  const char *path = getenv("KPN_STATS");
  if (!path || run->unit == 0)
    return;
  const struct plan *plan = &run->plan;
  kpn_word units = plan->form == FORM_STRIPS ? plan->positions : run->unit;
  const char *end = how == END_FAILED ? "failed" : "exit";
  if (how == END_PAUSED)
    end = run->unit == plan->limit ? "limit" : "paused";
  char line[256];
  int length =
      snprintf(line, sizeof line, "run tasks=%lu workers=1 batches=1 units=%lu end=%s line=%lu\n",
               plan->tasks, units, end, plan->line);
  kpn1_audit_append(path, line, length);
}

void kpn1_audit_end(kpn_word how) {
  const struct run *run = &kpn1_audit_run;
  if (!is_running())
    return;
  if (how == END_UNTESTED)
    kpn1_audit_fail("the loop ends before its count: it leaves in iteration %u (loop at %s)",
                    run->unit - 1, run->plan.text);
  if (run->discarded && how != END_FAILED)
    kpn1_audit_bury(how);
  write_stats(run, how);
  kpn1_audit_abandon();
}

kpn_word kpn1_audit_is_running(void) { return is_running(); }

kpn_word kpn1_audit_may_read(void) {
  return !is_running() || ++kpn1_audit_run.read_checks % READS_IN_A_ROW;
}

void kpn1_audit_at_most(kpn_word value, kpn_word limit) {
  if (value > limit)
    kpn1_audit_end(END_FAILED);
}

void kpn1_audit_position(intptr_t position) {
  struct run *run = &kpn1_audit_run;
  if (!is_running())
    return;
  if (run->plan.form == FORM_STRIPS && (kpn_word)position >= run->plan.positions)
    kpn1_audit_fail("no strip holds position %ld, as they end at %lu (loop at %s)", position,
                    run->plan.positions, run->plan.text);
  run->position = position;
}

void kpn1_audit_snapshot(kpn_word snapshot) {
  struct run *run = &kpn1_audit_run;
  if (is_running())
    run->snapshots[snapshot] = (struct snapshot){run->unit, ++run->position};
}

void kpn1_audit_send(kpn_word index, kpn_word amount) {
  const struct plan *plan = &kpn1_audit_run.plan;
  if (!is_running())
    return;
  struct room *room = &plan->rooms[index];
  room->used += amount;
  if (room->used > room->most)
    kpn1_audit_fail("a buffer overflows: %s has room for %lu, and iteration %u needs more (loop "
                    "at %s)",
                    plan->text + room->name, room->most, kpn1_audit_run.unit - 1, plan->text);
}

void kpn1_audit_extent(kpn_word claim, intptr_t offset, intptr_t size) {
  if (is_running())
    kpn1_audit_run.extents[claim] = (struct extent){offset, size};
}

void kpn1_audit_call(kpn_word head, const void *stack_pointer) {
  struct run *run = &kpn1_audit_run;
  if (!is_running())
    return;
  run->stack = (kpn_word)stack_pointer;
  run->allocated_low = UINTPTR_MAX;
  run->allocated_high = 0;
  run->calling = head;
}

void kpn1_audit_return(void) {
  if (is_running())
    kpn1_audit_run.calling = 0;
}
