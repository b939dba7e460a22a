#include "totals.h"
#include "run.h"
#include <string.h>

enum {
  WRITING_NS = MILLISECONDS(250), /* between lines, for a program that a signal will end */
  /* Reading the clock takes longer than some entries. So after the first few, only one in
   * SAMPLING of those that would not have asked is timed. A prime avoids most loops' periods. */
  TIMED_ENTRIES = 4096,
  SAMPLING = 31,
};

struct all_totals {
  struct totals *_Atomic first;
  _Atomic kpn_word process; /* the child of a fork would count its parent's time again */
  uint64_t written_at;
  bool lacks_memory;
} kpn1_all_totals;

struct stretch {
  uint64_t since;
  uint16_t delay, weight;
} __attribute__((packed));

_Static_assert(sizeof(struct stretch) <= STRETCH_WORDS * sizeof(kpn_word), "too large");

static void *stretch_in(struct kpn_gate *gate) {
  return gate->state + sizeof gate->state / sizeof *gate->state - STRETCH_WORDS;
}

static void begin_stretch(struct kpn_gate *gate, struct stretch stretch) {
  memcpy(stretch_in(gate), &stretch, sizeof stretch);
}

static struct stretch stretch_of(struct kpn_gate *gate) {
  struct stretch stretch;
  memcpy(&stretch, stretch_in(gate), sizeof stretch);
  return stretch;
}

static void add(_Atomic uint64_t *total, uint64_t more) {
  atomic_fetch_add_explicit(total, more, memory_order_relaxed);
}

void kpn1_totals_write(bool is_final) {
  struct totals *first = kpn1_all_totals.first;
  if (first && kpn1_all_totals.process == kpn1_port_process_id())
    for (const struct totals *totals = first; totals; totals = totals->next)
      kpn1_write_loop_stats(totals, is_final);
}

void kpn1_totals_keep(struct kpn_site *site) {
  struct all_totals *all = &kpn1_all_totals;
  struct totals *new = totals_of(site) || all->lacks_memory ? NULL : kpn1_port_map(sizeof *new);
  if (new) {
    if (!all->first)
      all->process = kpn1_port_process_id();
    new->site = site;
    new->next = all->first;
    all->first = new;
    set_totals(site, new);
  } else if (!totals_of(site)) {
    /* A later success would find entries under way that have no stretch. */
    all->lacks_memory = true;
  }
  uint64_t now = kpn1_port_now();
  if (now - all->written_at >= WRITING_NS) {
    all->written_at = now;
    kpn1_totals_write(false);
  }
}

kpn_word kpn1_totals_enter(struct totals *totals, struct kpn_gate *gate, kpn_word remaining) {
  if (gate->state[0] != ENTRY_NEW)
    return 0;
  gate->state[0] = ENTRY_WATCHED;
  uint64_t entries = atomic_fetch_add_explicit(&totals->entries, 1, memory_order_relaxed);
  kpn_word fuel = atomic_load_explicit(&totals->fuel, memory_order_relaxed);
  struct stretch stretch = {.delay = fuel == KPN_UNKNOWN ? DELAY_ONE_CORE : DELAY_SHORT_ENTRY,
                            .weight = 1};
  if (totals->site->flags & KPN_SITE_ASKS_ONCE && remaining >= fuel && fuel != KPN_UNKNOWN)
    fuel = 0;
  if (fuel && entries >= TIMED_ENTRIES)
    stretch.weight = entries % SAMPLING ? 0 : SAMPLING;
  stretch.since = stretch.weight ? kpn1_port_now() : 0;
  begin_stretch(gate, stretch);
  return fuel;
}

void kpn1_totals_delay(struct kpn_site *site, struct kpn_gate *gate, enum delay delay) {
  struct totals *totals = totals_of(site);
  if (!totals || gate->state[0] == ENTRY_NEW)
    return;
  struct stretch last = stretch_of(gate);
  uint64_t now = kpn1_port_now();
  add(&totals->delayed_ns[last.delay], (now - last.since) * last.weight);
  /* An invitation that no run follows was refused. */
  begin_stretch(gate, (struct stretch){now, delay == NO_DELAY ? DELAY_REFUSED : delay, 1});
}

void kpn1_leave(struct kpn_site *site, struct kpn_gate *gate) {
  if (totals_of(site) && stretch_of(gate).weight)
    kpn1_totals_delay(site, gate, NO_DELAY);
}

void kpn1_refuse(struct kpn_site *site, const char *why) {
  struct totals *totals = totals_of(site);
  if (totals)
    totals->refusal = why;
}

static enum delay delay_after(const struct run *run) {
  if (run->end == RUN_PAUSED)
    return run->site.resume_at ? DELAY_NO_GAIN : DELAY_PROBE;
  return run->end == RUN_FAILED ? DELAY_UNDONE : DELAY_LEFT_OVER;
}

void kpn1_totals_add_run(struct totals *totals, const struct run *run, uint64_t now) {
  struct kpn_gate *gate = run->network->gate;
  uint64_t ns = now - stretch_of(gate).since; /* with the guard */
  add(&totals->runs, 1);
  add(&totals->failed_runs, run->end == RUN_FAILED);
  add(&totals->units, run->network->state[NETWORK_ITERATIONS]);
  add(&totals->run_ns, ns);
  add(&totals->outermost_ns, run->is_first ? ns : 0);
  totals->workers = max(totals->workers, min(run->workers, kpn1_workers_helpers() + 1));
  uint64_t count = min(run->ring.task_count, TOTALLED_TASKS), serial = 0;
  for (kpn_word task = 0; task < count; task++) {
    add(&totals->busy_ns[task], run->loads[task].busy_ns);
    serial |= (uint64_t)is_serial(run, task) << task;
  }
  totals->serial_tasks = serial;
  totals->task_count = count;
  begin_stretch(gate, (struct stretch){now, delay_after(run), 1});
}
