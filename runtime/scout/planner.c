/* The planner: a copy of the program that stays at the start of one unit, and rehearses from there
 * until it has a plan that works. The program goes on meanwhile. */
#include "../port.h"
#include "findings.h"
#include "sandbox.h"
#include <string.h>

#define TIMED_NS MILLISECONDS(2)
#define TRACED_NS MICROSECONDS(500)
#define TRACING_NS MILLISECONDS(6)                                   /* that tracing may take */
enum { TIMING_NS = 65, LEAST_PART_NS = 150, FORCED_LEAF_NS = 1000 }; /* for each entry */
enum { LEAST_UNITS = 3, MOST_BOLD_REPAIRS = 3, MOST_REPAIRS = 7 };

struct planner {
  void *resume[5];
  struct brief brief;
  uint64_t traced_units;
  struct terms terms;
  part_set culprits;
  struct trial reference;
};

/* Returns its nanoseconds. */
static uint64_t rehearse(struct planner *planner, enum role_of_process role, uint64_t units,
                         uint64_t most_ns) {
  struct findings *findings = kpn1_scout_findings;
  findings->units = units;
  findings->trial.is_complete = false;
  findings->trial.count = 0;
  uint64_t began_at = kpn1_port_now();
  if (!kpn1_sandbox_branch())
    return kpn1_port_now() - began_at;
  kpn1_scout_process.role = role;
  kpn1_sandbox_allow(most_ns + MILLISECONDS(planner->brief.is_forced ? 500 : 10));
  kpn1_sandbox_confine();
  __builtin_longjmp(planner->resume, 1);
}

/* Returns false if there are too many. */
static bool find_parts(const struct plan *plan, struct findings *findings, uint64_t least_ns,
                       uint64_t least_entry_ns) {
  findings->part_count = 0;
  for (unsigned node = ROOT; node < plan->node_count; node++) {
    unsigned parent = plan->nodes[node].parent, at = findings->part_count;
    struct timing timing = findings->timings[node];
    findings->part_of[node] = NO_PART;
    if (node != ROOT &&
        (timing.ns <= least_ns || timing.ns < timing.entries * least_entry_ns ||
         findings->part_of[parent] == NO_PART || findings->timings[parent].ns < 6 * least_ns))
      continue;
    if (findings->part_count++ == MOST_PARTS)
      return false;
    findings->part_of[node] = at;
    findings->parts[at] = (struct part){.inside = only(at),
                                        .around = only(at),
                                        .ns = timing.ns,
                                        .own_ns = timing.ns,
                                        .entries = timing.entries,
                                        .node = node};
    if (node == ROOT)
      continue;
    struct part *outer = &findings->parts[findings->part_of[parent]];
    findings->parts[at].around |= outer->around;
    outer->own_ns -= min(outer->own_ns, timing.ns);
    for (unsigned above = node; above != ROOT;)
      findings->parts[findings->part_of[above = plan->nodes[above].parent]].inside |= only(at);
  }
  return true;
}

static uint32_t equal_samples(const struct trial *trial, const struct trial *reference) {
  uint32_t count = 0;
  while (count < min(trial->count, reference->count) &&
         !memcmp(&trial->samples[count], &reference->samples[count], sizeof(struct sample)))
    count++;
  return count;
}

/* The first node that has gone wrong in a trial: ROOT if that is unknown, or NO_NODE if none has.
 */
static unsigned first_victim(const struct trial *trial, const struct trial *reference) {
  uint32_t at = equal_samples(trial, reference);
  if (at < min(trial->count, reference->count))
    return trial->samples[at].node == reference->samples[at].node ? trial->samples[at].node : ROOT;
  if (at == kpn1_scout_findings->most_samples ||
      (trial->count == reference->count && trial->is_complete == reference->is_complete))
    return NO_NODE;
  return trial->is_complete ? ROOT : trial->running;
}

/* Returns its nanoseconds. */
static uint64_t try(struct planner *planner, struct choice choice, part_set running,
                    uint64_t most_ns) {
  choice.running |= running;
  kpn1_scout_adopt(choice, planner->terms);
  return rehearse(planner, TRIAL, planner->traced_units, most_ns);
}

/* What must run for a culprit's results. Of a heavy one that is at first only the code between its
 * innermost parts: a filter's position does not depend on its sums. */
static part_set remedy(struct choice choice, unsigned culprit) {
  const struct part *parts = kpn1_scout_findings->parts;
  part_set outline = 0;
  for (unsigned at = culprit; at < kpn1_scout_findings->part_count; at++)
    if (has(parts[culprit].inside, at) && parts[at].inside != only(at))
      outline |= only(at);
  return outline & ~choice.running && parts[culprit].ns > parts[ROOT].ns / 4
             ? outline
             : parts[culprit].inside | parts[culprit].sources;
}

static void add_need(struct planner *planner, struct choice choice, unsigned victim,
                     unsigned culprit) {
  struct part *parts = kpn1_scout_findings->parts;
  part_set needed = remedy(choice, culprit);
  if (victim == ROOT || parts[victim].inside & ~only(victim) & choice.recorded) {
    planner->terms.required |= needed;
    return;
  }
  part_set needy = parts[victim].around | (parts[victim].inside & (needed | parts[culprit].around));
  /* What has been missed twice would be missed by each of the victims' neighbours in turn. */
  unsigned common = victim;
  while (!has(parts[victim].around & parts[culprit].around, common))
    common--;
  if (has(planner->culprits, culprit))
    needy |= parts[common].inside & -only(min(victim, culprit));
  planner->culprits |= only(culprit);
  for (unsigned at = 1; at < kpn1_scout_findings->part_count; at++)
    parts[at].sources |= has(needy, at) ? needed : 0;
  if (!(parts[victim].around & choice.recorded))
    parts[victim].needs |= needed;
}

/* If the trial has gone the right way, and those with wrong inputs hardly matter, they can go. */
static bool drop_victims(struct planner *planner, struct choice *choice) {
  const struct trial *trial = &kpn1_scout_findings->trial, *reference = &planner->reference;
  part_set recorded = choice->recorded;
  if (trial->count != reference->count || !trial->is_complete)
    return false;
  for (uint32_t i = 0; i < trial->count; i++) {
    if (trial->samples[i].node != reference->samples[i].node)
      return false;
    if (trial->samples[i].digest != reference->samples[i].digest)
      recorded &= ~only(kpn1_scout_findings->part_of[trial->samples[i].node]);
  }
  struct choice rest =
      kpn1_scout_reweigh((struct choice){recorded, choice->running, 0}, planner->terms);
  if (!recorded || rest.ns > choice->ns + choice->ns / 16)
    return false;
  *choice = rest;
  return true;
}

/* Values in registers, and the branches on them, are not traced. So a skipped part may turn out to
 * be needed. Returns false if none is. Later parts are skipped first, as they feed fewer others. */
static bool repair(struct planner *planner, struct choice *whole) {
  struct choice choice = *whole;
  struct findings *findings = kpn1_scout_findings;
  unsigned count = findings->part_count, suspects[MOST_PARTS], good = 0, bad = 0;
  for (unsigned part = 0; part < count; part++) {
    unsigned parent = kpn1_scout_process.plan->nodes[findings->parts[part].node].parent;
    if (!has(choice.running, part) && has(choice.running, findings->part_of[parent]))
      suspects[good++] = part;
  }
  if (!good)
    return false;
  findings->most_samples = UINT32_MAX;
  uint64_t most_ns = 2 * try(planner, choice, findings->parts[ROOT].inside,
                             40 * planner->traced_units * planner->brief.unit_ns);
  memcpy(&planner->reference, &findings->trial,
         offsetof(struct trial, samples) + findings->trial.count * sizeof(struct sample));
  unsigned victim = ROOT;
  for (unsigned middle = 0; bad < good; middle = (bad + good) / 2) {
    part_set running = 0;
    for (unsigned i = 0; i < middle; i++)
      running |= findings->parts[suspects[i]].inside;
    try(planner, choice, running, most_ns);
    unsigned node = first_victim(&findings->trial, &planner->reference);
    if (node != NO_NODE && !middle && drop_victims(planner, whole))
      return false;
    /* The search is for the cause of this one fault. */
    if (!middle)
      findings->most_samples = 1 + equal_samples(&findings->trial, &planner->reference);
    if (node != NO_NODE)
      victim = findings->part_of[node], bad = middle + 1;
    else
      good = middle;
  }
  if (!bad)
    return false;
  add_need(planner, choice, victim, suspects[bad - 1]);
  return true;
}

/* As many as fill the time. Units differ, so there are some more if they are long. */
static uint64_t units_for(uint64_t ns, uint64_t unit_ns) {
  return max(ns / unit_ns, clamp(3 * ns / unit_ns, LEAST_UNITS, 4 * LEAST_UNITS));
}

static void discount_clock(const struct plan *plan, struct timing *timings) {
  for (struct timing *at = timings; at < timings + plan->node_count; at++)
    at->ns -= min(at->ns / 2, at->inner_entries * TIMING_NS + at->entries * TIMING_NS / 2);
}

/* Reading the clock, cold caches and a busy core make a rehearsal slower than the program. */
static void scale_down(const struct plan *plan, struct timing *timings, uint64_t most_ns) {
  uint64_t share = min(1024 * most_ns / (timings[ROOT].ns + 1), 1024);
  for (struct timing *at = timings; at < timings + plan->node_count; at++)
    at->ns = at->ns * share / 1024;
}

/* Under --force a plan does not depend on the clock, so that tests are repeatable. */
static void count_entries(const struct plan *plan, struct timing *timings) {
  for (unsigned node = plan->node_count; node-- != ROOT;) {
    unsigned child = plan->nodes[node].first_child;
    timings[node].ns = timings[node].entries * (child ? TIMING_NS : FORCED_LEAF_NS);
    for (; child; child = plan->nodes[child].next_sibling)
      timings[node].ns += timings[child].ns;
  }
}

static void find_plan(struct planner *planner) {
  struct plan *plan = kpn1_scout_process.plan;
  struct findings *findings = kpn1_scout_findings;
  struct brief brief = planner->brief;
  unsigned longer = min(brief.failures, 3);
  uint64_t timed = brief.is_forced ? LEAST_UNITS : units_for(TIMED_NS, brief.unit_ns) << longer;
  plan->obstacle = NO_REHEARSAL;
  findings->stall_ns = MICROSECONDS(100) + 4 * brief.unit_ns;
  rehearse(planner, TIMING, timed, 10 * timed * brief.unit_ns);
  if (!findings->trial.is_complete)
    return;
  memcpy(kpn1_scout_known_ways, plan->known_ways, KPN_MOST_BRANCHES);
  (brief.is_forced ? count_entries : discount_clock)(plan, findings->timings);
  if (!brief.is_forced)
    scale_down(plan, findings->timings, timed * brief.unit_ns * 9 / 8);
  uint64_t whole_ns = findings->timings[ROOT].ns;
  planner->terms.program_ns =
      clamp(brief.is_forced ? 0 : timed * brief.unit_ns, whole_ns, whole_ns + whole_ns / 2);
  for (uint64_t least_ns = whole_ns / 200;
       !find_parts(plan, findings, least_ns, brief.is_forced ? 0 : LEAST_PART_NS);)
    least_ns += least_ns / 2 + 1;

  /* Long enough for each heavy part to come round a few times. */
  planner->traced_units = units_for(TRACED_NS, brief.unit_ns) << longer;
  for (unsigned at = 0; at < findings->part_count; at++)
    if (findings->parts[at].ns > whole_ns / 10)
      planner->traced_units =
          max(planner->traced_units, 3 * timed / max(findings->parts[at].entries, 1));
  planner->traced_units = min(planner->traced_units, 2 * timed);
  findings->most_ns = TRACING_NS << longer;
  /* A unit that takes much longer to trace touches too much memory to be worth a record. */
  rehearse(planner, TRACING, planner->traced_units,
           findings->most_ns + (64 * brief.unit_ns << longer));

  for (unsigned at = 0; at < findings->part_count; at++)
    planner->terms.readers |= findings->parts[at].takes_input ? only(at) : 0;
  for (int repairs = 0; repairs <= MOST_REPAIRS; repairs++) {
    planner->terms.may_be_bold = repairs <= MOST_BOLD_REPAIRS;
    plan->obstacle = repairs ? NO_STABLE_PLAN : NO_GAIN;
    struct choice choice = kpn1_scout_choose(planner->terms);
    if (!kpn1_scout_is_worthwhile(choice, planner->terms))
      break;
    if (repair(planner, &choice))
      continue;
    /* The trials have measured what tracking costs. */
    uint64_t promised_ns = choice.ns;
    choice = kpn1_scout_reweigh(choice, planner->terms);
    if (brief.is_forced || (choice.ns < promised_ns + promised_ns / 16 &&
                            kpn1_scout_is_worthwhile(choice, planner->terms))) {
      kpn1_scout_adopt(choice, planner->terms);
      return;
    }
  }
  plan->saved_ns = 0;
}

void kpn1_scout_plan(struct brief brief) {
  /* Far away, so that the program's mappings keep their places. */
  struct planner *planner = (struct planner *)(FAR_TRACE + TERABYTES(1) / 2);
  planner->brief = brief;
  planner->terms.is_forced = brief.is_forced;
  if (__builtin_setjmp(planner->resume))
    return;
  struct plan *plan = kpn1_scout_process.plan;
  plan->nodes[ROOT] = (struct node){.section = kpn1_scout_process.loop->body};
  plan->node_count = 1;
  find_plan(planner);
  kpn1_sandbox_end();
}
