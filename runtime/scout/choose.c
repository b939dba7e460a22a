/* Which parts the scout records. The program saves their time, less that of replaying. The scout
 * must run all that feeds them, and pays for tracking those entries that it has time to record. */
#include "findings.h"

/* Nanoseconds, as measured on a desktop core. */
enum {
  RECORD_NS = 150,
  RECORDED_LINE_NS = 7,
  OPENING_NS = 40, /* for the way to a recorded section, with or without a record */
  REPLAY_NS = 80,
  COMPARED_LINE_NS = 2,
  WRITTEN_LINE_NS = 5,
};
#define TRACKED(ns) ((ns) * 5 / 4)
/* The least time by which the scout should be ahead when it begins a record. */
#define LEAST_LEAD_NS MICROSECONDS(200)

/* A plan must promise to save one part in this many of the time. */
enum { LEAST_GAIN = 8 };

#define PARTS (kpn1_scout_findings->parts)
#define FOR_EACH(part, set)                                                                        \
  for (part_set left_ = (set), part; left_ && (part = lowest(left_), true); left_ &= left_ - 1)

static unsigned lowest(part_set set) {
  return (uint64_t)set ? __builtin_ctzll(set) : 64 + __builtin_ctzll(set >> 64);
}

static uint64_t for_all_entries(const struct part *part, uint64_t traced) {
  return traced * part->entries / max(part->traced_entries, 1);
}

static uint64_t recording_ns(const struct part *part) {
  /* Where a part is short, or its lines lie on many pages, the estimate is far too low. */
  uint64_t measured_ns = part->tracked_ns * part->entries / max(part->tracked_entries, 1);
  return max(TRACKED(part->ns) + part->entries * RECORD_NS, measured_ns * 2 / 3) +
         for_all_entries(part, part->lines * RECORDED_LINE_NS);
}

static uint64_t saved_ns(const struct part *part) {
  uint64_t lines_ns = part->lines * COMPARED_LINE_NS + part->written_lines * WRITTEN_LINE_NS;
  return part->ns - min(part->ns, part->entries * REPLAY_NS + for_all_entries(part, lines_ns));
}

static uint64_t own_ns_of(part_set set) {
  uint64_t ns = 0;
  FOR_EACH(part, set) ns += PARTS[part].own_ns;
  return ns;
}

static part_set around(part_set set) {
  part_set all = 0;
  FOR_EACH(part, set) all |= PARTS[part].around;
  return all;
}

/* The light code between other parts seldom needs those parts. A bold plan counts on that, and any
 * plan does so `above` the recorded parts. */
static part_set feeding(part_set wanted, part_set above, bool is_bold) {
  for (part_set done = 0; wanted & ~done;) {
    unsigned at = lowest(wanted & ~done);
    const struct part *part = &PARTS[at];
    done |= only(at);
    if (!is_bold && !has(above, at))
      wanted |= part->inside | part->sources;
    else if (part->inside == only(at) || (at != ROOT && part->own_ns > PARTS[ROOT].ns / 25))
      wanted |= part->own_sources;
    wanted |= part->needs;
  }
  return wanted;
}

static uint64_t extra_ns(unsigned part, part_set running) {
  return recording_ns(&PARTS[part]) - own_ns_of(PARTS[part].inside & running);
}

static unsigned most_rewarding(part_set set, part_set running) {
  unsigned best = lowest(set);
  FOR_EACH(part, set) {
    if ((unsigned __int128)saved_ns(&PARTS[part]) * extra_ns(best, running) >
        (unsigned __int128)saved_ns(&PARTS[best]) * extra_ns(part, running))
      best = part;
  }
  return best;
}

struct choice kpn1_scout_reweigh(struct choice choice, struct terms terms) {
  part_set recorded = choice.recorded, running = choice.running;
  uint64_t program_ns = terms.program_ns, scout_ns = own_ns_of(running);
  FOR_EACH(part, recorded) program_ns += PARTS[part].entries * OPENING_NS;
  for (part_set left = recorded; left && scout_ns < program_ns;) {
    unsigned part = most_rewarding(left, running);
    uint64_t saved = saved_ns(&PARTS[part]), extra = extra_ns(part, running);
    uint64_t share = min(1024, (program_ns - scout_ns) * 1024 / (saved + extra + 1));
    program_ns -= saved * share / 1024;
    scout_ns += extra * share / 1024;
    left &= ~only(part);
  }
  return (struct choice){recorded, running, max(program_ns, scout_ns)};
}

static struct choice weigh(part_set recorded, struct terms terms) {
  part_set above = only(ROOT), required = terms.required;
  FOR_EACH(part, recorded) {
    required |= PARTS[part].sources;
    above |= PARTS[part].around & ~only(part);
  }
  FOR_EACH(part, terms.readers) required |= terms.is_bold ? PARTS[part].needs : only(part);
  part_set running = around(feeding(required, above, terms.is_bold) | terms.readers) | above;
  return kpn1_scout_reweigh((struct choice){recorded, running, 0}, terms);
}

static part_set recordable(bool is_forced) {
  part_set set = 0;
  FOR_EACH(at, PARTS[ROOT].inside & ~only(ROOT)) {
    const struct part *part = &PARTS[at];
    if (4 * part->untracked_entries < part->traced_entries &&
        part->most_lines < MOST_RING_LINES / 16 && (is_forced || 3 * saved_ns(part) > part->ns))
      set |= only(at);
  }
  return set;
}

static part_set relatives(unsigned part) { return PARTS[part].inside | PARTS[part].around; }

/* Adds the part that helps most, in place of its relatives, until none helps. */
static struct choice climb(part_set candidates, struct terms terms) {
  struct choice best = weigh(0, terms);
  for (struct choice before = {.recorded = ~best.recorded}; before.recorded != best.recorded;) {
    before = best;
    uint64_t to_beat = before.ns - before.ns / 500;
    FOR_EACH(part, candidates & ~before.recorded) {
      struct choice next = weigh((before.recorded & ~relatives(part)) | only(part), terms);
      /* Each further part that runs is a chance for a flow that tracing has missed. */
      bool is_worthwhile =
          !(next.running & ~before.running) || next.ns < before.ns - before.ns / 40;
      if (next.ns < to_beat && is_worthwhile)
        best = next, to_beat = next.ns;
    }
  }
  return best;
}

/* A few units do not show every flow. So a part that runs at all runs whole, if that costs little.
 */
static struct choice make_whole(struct choice best, struct terms *terms) {
  uint64_t affordable = best.ns + best.ns / 25;
  for (unsigned at = kpn1_scout_findings->part_count; --at != ROOT;) {
    const struct part *part = &PARTS[at];
    if (!has(best.running, at) || part->inside & ~only(at) & best.recorded ||
        !(part->inside & ~best.running))
      continue;
    struct terms wider = *terms;
    wider.required |= part->inside | part->sources;
    struct choice next = weigh(best.recorded, wider);
    if (next.ns <= affordable)
      best = next, *terms = wider;
  }
  return best;
}

/* The estimates are rough, so what the scout runs anyway may be recorded if there is time. */
static struct choice add_spares(struct choice best, part_set candidates, struct terms terms) {
  FOR_EACH(part, candidates) {
    bool is_free = !(PARTS[part].inside & ~best.running) && PARTS[part].ns > terms.program_ns / 50;
    if (relatives(part) & best.recorded || !(is_free || (terms.is_forced && !best.recorded)))
      continue;
    struct choice next = weigh(best.recorded | only(part), terms);
    if (next.running == best.running || !best.recorded)
      best = next;
  }
  return best;
}

static uint64_t gain_of(struct choice choice, struct terms terms) {
  return terms.program_ns - min(choice.ns, terms.program_ns);
}

static struct choice choose_on(struct terms terms) {
  part_set candidates = recordable(terms.is_forced);
  struct terms bold_terms = terms;
  bold_terms.is_bold = terms.may_be_bold;
  struct choice best = climb(candidates, terms), bold = climb(candidates, bold_terms);
  if (gain_of(best, terms) < gain_of(bold, terms) * 2 / 3)
    best = bold, terms = bold_terms;
  best = make_whole(best, &terms);
  return add_spares(best, candidates, terms);
}

bool kpn1_scout_is_worthwhile(struct choice choice, struct terms terms) {
  return choice.recorded &&
         (terms.is_forced || gain_of(choice, terms) >= terms.program_ns / LEAST_GAIN);
}

/* The program may be slower than the rehearsal because of its output, but also because its core is
 * slow for a while. So a plan counts on that only if there is no other. */
struct choice kpn1_scout_choose(struct terms terms) {
  struct terms rehearsed = terms;
  rehearsed.program_ns = PARTS[ROOT].ns;
  struct choice choice = choose_on(rehearsed);
  if (kpn1_scout_is_worthwhile(choice, rehearsed))
    return kpn1_scout_reweigh(choice, terms);
  return terms.program_ns > rehearsed.program_ns ? choose_on(terms) : choice;
}

static void set_pace(struct plan *plan, struct choice choice, bool is_forced) {
  uint64_t positions = 0, lines = 0, most_lines = 0, lead_ns = LEAST_LEAD_NS, count = 0;
  FOR_EACH(at, choice.recorded) {
    const struct part *part = &PARTS[at];
    positions += part->entries;
    lines += for_all_entries(part, part->written_lines + part->lines / 4) + 2 * part->entries;
    most_lines = max(most_lines, part->most_lines);
    lead_ns = max(lead_ns, 2 * recording_ns(part) / part->entries);
    count++;
  }
  uint64_t lead = 1 + lead_ns * positions / choice.ns;
  /* The less a record is worth, the further ahead the scout must be to make it. */
  for (part_set left = choice.recorded, rank = 0; left; rank++) {
    unsigned part = most_rewarding(left, choice.running);
    plan->nodes[PARTS[part].node].lead = is_forced ? 0 : lead + 2 * lead * rank / count;
    left &= ~only(part);
  }
  plan->most_lead = 5 * lead;
  plan->stride = is_forced ? 1 : 1 + lead / 8;
  plan->positions_ms = 1 + MILLISECONDS(1) * positions / choice.ns;
  uint64_t wanted = max(16 * most_lines, plan->most_lead * lines / positions + 3 * most_lines);
  for (plan->ring_lines = LEAST_RING_LINES; plan->ring_lines < min(wanted, MOST_RING_LINES);)
    plan->ring_lines *= 2;
}

void kpn1_scout_adopt(struct choice choice, struct terms terms) {
  struct plan *plan = kpn1_scout_process.plan;
  FOR_EACH(at, PARTS[ROOT].inside) {
    const struct part *part = &PARTS[at];
    struct node *node = &plan->nodes[part->node];
    node->is_recorded = has(choice.recorded, at);
    node->is_above_record = part->inside & ~only(at) & choice.recorded;
    node->way = !has(choice.running, at)                                  ? WAY_SKIP
                : node->is_above_record || part->inside & ~choice.running ? WAY_OPEN
                                                                          : WAY_RUN;
    node->saved_ns = min(1 + saved_ns(part) / max(part->entries, 1), UINT32_MAX);
  }
  set_pace(plan, choice, terms.is_forced);
  plan->share_left = 1024 - 1024 * gain_of(choice, terms) / max(terms.program_ns, 1);
  plan->saved_ns = min(1 + gain_of(choice, terms) / kpn1_scout_findings->timed_units, UINT32_MAX);
}
