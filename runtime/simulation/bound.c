/* Works out the program's own bound from the firings of a simulated run.
 *
 * A run cannot be shorter than its work divided among the cores, than its heaviest serial task,
 * than one unit, or than the diagonal of its wavefront. What a transformed loop does sequentially
 * counts as if a run had done it. Everything else is the program's own sequential part. */
#include "../run.h"
#include "../settings.h"
#include "machine.h"
#include "traffic.h"
#include <stdio.h>

/* Nanoseconds on one core, and on all of them at best. */
struct effort {
  double work, path;
};

/* What the runs that a thread has called add to the time that it ran itself. */
static struct effort added[MAX_WORKERS];

static struct tally {
  double work, paths[MOST_TASKS];
} tallies[SEATS];

static struct effort in_runs;
static double in_loops, path_at_ask;
static const struct kpn_gate *last_gate;

static struct effort effort_of(const struct thread *thread) {
  struct effort more = added[thread->number];
  return (struct effort){thread->ran_ns + more.work, thread->ran_ns + more.path};
}

kpn_word __real_kpn1_fire(struct run *, struct slot *, kpn_word task);

kpn_word __wrap_kpn1_fire(struct run *run, struct slot *slot, kpn_word task) {
  struct thread *self = enter();
  spend(traffic_before(run, slot, task, self->number));
  struct effort before = effort_of(self);
  leave();
  kpn_word result = __real_kpn1_fire(run, slot, task);
  struct effort after = effort_of(enter());
  tallies[run->seat].work += after.work - before.work;
  tallies[run->seat].paths[task] += after.path - before.path;
  traffic_after(run, slot, task);
  leave();
  return result;
}

static double bound_of(const struct run *run) {
  const struct tally *tally = &tallies[run->seat];
  double bound = tally->work / kpn1_settings()->cores, units = max(run->units, 1), unit = 0;
  for (kpn_word task = 0; task < run->network->task_count; task++) {
    unit += tally->paths[task] / units;
    if (is_serial(run, task) && tally->paths[task] > bound)
      bound = tally->paths[task];
  }
  if (run->batching.in_tiles)
    unit *= 1 + (units - 1) * run->network->skew / max(run->wavefront.span, 1);
  return unit > bound ? unit : bound;
}

kpn_word __real_kpn1_run(struct kpn_network *);
void __real_kpn1_schedule(struct run *);
static struct effort of_run[MAX_WORKERS];

void __wrap_kpn1_schedule(struct run *run) {
  tallies[run->seat] = (struct tally){0};
  __real_kpn1_schedule(run);
  of_run[enter()->number] = (struct effort){tallies[run->seat].work, bound_of(run)};
  leave();
}

kpn_word __wrap_kpn1_run(struct kpn_network *network) {
  struct thread *self = enter();
  struct effort before = effort_of(self), *run = &of_run[self->number];
  leave();
  kpn_word result = __real_kpn1_run(network);
  enter();
  added[self->number] = (struct effort){before.work + run->work - self->ran_ns,
                                        before.path + run->path - self->ran_ns};
  in_runs = (struct effort){in_runs.work + run->work, in_runs.path + run->path};
  *run = (struct effort){0};
  if (!self->number)
    path_at_ask = effort_of(self).path;
  leave();
  return result;
}

kpn_word __real_kpn1_ask(struct kpn_site *, struct kpn_gate *, kpn_word remaining);

kpn_word __wrap_kpn1_ask(struct kpn_site *site, struct kpn_gate *gate, kpn_word remaining) {
  struct thread *self = enter();
  if (!self->number) {
    in_loops += gate == last_gate && gate->state[0] ? effort_of(self).path - path_at_ask : 0;
    path_at_ask = effort_of(self).path;
    last_gate = gate;
  }
  leave();
  return __real_kpn1_ask(site, gate, remaining);
}

__attribute__((destructor)) static void report(void) {
  struct thread *self = enter();
  struct effort all = effort_of(self);
  double bound = all.path - (in_runs.work ? in_loops * (1 - in_runs.path / in_runs.work) : 0);
  char line[100];
  int length = snprintf(line, sizeof line, "simulated work_ns=%.0f bound_ns=%.0f ns=%.0f\n",
                        all.work, bound, (double)self->clock);
  kpn1_port_append(kpn1_port_variable("KPN_SIMULATED"), line, length);
  leave();
}
