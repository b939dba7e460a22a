/* A rehearsal: runs a few units, and leaves what it sees in the findings. */
#include "../port.h"
#include "findings.h"
#include "track.h"
#include <string.h>

enum { LEAST_TRACED_UNITS = 2, ENTRIES_TO_WARM_UP = 64 };
/* A node whose children take less than this for each entry is timed as a whole from then on. */
enum { LEAST_CHILD_NS = 250, ENTRIES_TO_JUDGE = 32 };

struct findings *kpn1_scout_findings;

static struct {
  uint64_t units, timed_from, began_at;
  uint64_t timed_entries, looked_at, stalled_ns;
  uint32_t guessed_bytes;
  bool is_closed[MOST_NODES];
  uint32_t entries[MOST_NODES];
} rehearsal;

/* A clock that leaves out the times when another process had the core. */
static uint64_t working_time(void) {
  uint64_t now = kpn1_port_now(), gap = now - rehearsal.looked_at;
  if (gap > kpn1_scout_findings->stall_ns)
    rehearsal.stalled_ns += gap;
  rehearsal.looked_at = now;
  return now - rehearsal.stalled_ns;
}

void kpn1_scout_rehearse_unit(void) {
  struct findings *findings = kpn1_scout_findings;
  bool is_timing = kpn1_scout_process.role == TIMING;
  /* The first units meet the page faults of a new process. */
  uint64_t unit = rehearsal.units++, warm_up = is_timing ? (findings->units + 2) / 3 : 0;
  if (is_timing && unit == warm_up) {
    memset(findings->timings, 0, kpn1_scout_process.plan->node_count * sizeof(struct timing));
    rehearsal.timed_from = working_time();
  } else if (is_timing && unit > warm_up) {
    /* With what the program does between entries to the loop. */
    findings->timings[ROOT].ns = working_time() - rehearsal.timed_from;
    findings->timed_units = unit - warm_up;
  }
  if (!unit)
    rehearsal.began_at = kpn1_port_now();
  bool is_slow = kpn1_scout_process.role == TRACING && unit >= LEAST_TRACED_UNITS &&
                 kpn1_port_now() - rehearsal.began_at > findings->most_ns
                                                            << (unit == LEAST_TRACED_UNITS);
  if (unit == warm_up + findings->units || is_slow) {
    if (is_timing)
      memcpy(kpn1_scout_process.plan->known_ways, kpn1_scout_known_ways, KPN_MOST_BRANCHES);
    findings->trial.is_complete = true;
    kpn1_sandbox_end();
  }
}

static unsigned add_node(struct plan *plan, unsigned parent, const struct kpn_section *section) {
  if (plan->node_count == MOST_NODES ||
      section->output_bytes > MOST_GUESSED_BYTES - rehearsal.guessed_bytes)
    return NO_NODE;
  uint16_t *link = &plan->nodes[parent].first_child;
  while (*link)
    link = &plan->nodes[*link].next_sibling;
  plan->nodes[plan->node_count] =
      (struct node){.section = section, .parent = parent, .guess = rehearsal.guessed_bytes};
  rehearsal.guessed_bytes += section->output_bytes;
  return *link = plan->node_count++;
}

static enum way begin_timing(struct process *process, struct visit *visit) {
  if (visit->node == NO_NODE)
    visit->node = add_node(process->plan, process->at, visit->section);
  if (visit->node == NO_NODE)
    return WAY_RUN;
  visit->timed_entries = ++rehearsal.timed_entries;
  visit->began_at = working_time();
  return rehearsal.is_closed[visit->node] ? WAY_RUN : WAY_OPEN;
}

static void end_timing(struct plan *plan, const struct visit *visit) {
  struct timing *timing = &kpn1_scout_findings->timings[visit->node];
  timing->entries++;
  timing->inner_entries += rehearsal.timed_entries - visit->timed_entries;
  if (visit->node == ROOT)
    return;
  timing->ns += working_time() - visit->began_at;
  uint64_t child_entries = 0;
  for (unsigned at = plan->nodes[visit->node].first_child; at; at = plan->nodes[at].next_sibling)
    child_entries += kpn1_scout_findings->timings[at].entries;
  if (child_entries >= ENTRIES_TO_JUDGE && timing->ns < child_entries * LEAST_CHILD_NS &&
      !(kpn1_scout_process.loop->flags & KPN_LOOP_FORCED))
    rehearsal.is_closed[visit->node] = true;
  memcpy(plan->guesses + plan->nodes[visit->node].guess,
         (char *)visit->frame + visit->section->input_bytes, visit->section->output_bytes);
}

static uint32_t digest_of_reads(void) {
  uint64_t digest = 0;
  for (uint32_t index = 0; index < TRACKER->count; index++) {
    const struct tracked_page *page = leave_page(index);
    FOR_EACH_LINE(at, page->lines) {
      close_line(page, at);
      struct line read;
      spread_mask(&read, page->read[at]);
      for (int k = 0; page->read[at] && k < 4; k++) {
        __m128i bytes = read.part[k] & TRACKER->twins[first_twin_of(page) + at].part[k];
        for (int half = 0; half < 2; half++)
          digest = (digest ^ digest >> 29 ^ bytes[half]) * 0x9e3779b97f4a7c15;
      }
    }
  }
  return digest >> 32;
}

/* The scout records only some of the entries, so each way is followed by the other here. */
static enum way try(const struct node *node, const struct visit *visit) {
  struct trial *trial = &kpn1_scout_findings->trial;
  trial->running = visit->node;
  if (node->is_recorded && rehearsal.entries[visit->node]++ % 3 && trial->count < MOST_SAMPLES) {
    struct part *part = &kpn1_scout_findings->parts[kpn1_scout_findings->part_of[visit->node]];
    uint64_t began_at = working_time();
    kpn1_scout_track(visit, MOST_RING_LINES / 8);
    if (rehearsal.entries[visit->node] > ENTRIES_TO_WARM_UP)
      part->tracked_ns += working_time() - began_at, part->tracked_entries++;
    trial->samples[trial->count++] = (struct sample){visit->node, digest_of_reads()};
    trial->running = node->parent;
    if (trial->count == kpn1_scout_findings->most_samples)
      kpn1_sandbox_end();
    return WAY_SKIP;
  }
  if (node->way == WAY_SKIP) {
    kpn1_scout_guess(visit);
    trial->running = node->parent;
  }
  return node->way;
}

static unsigned part_of(const struct visit *visit) {
  return visit->node == NO_NODE ? NO_PART : kpn1_scout_findings->part_of[visit->node];
}

enum way kpn1_scout_rehearse(struct visit *visit) {
  struct process *process = &kpn1_scout_process;
  if (process->role == TIMING)
    return begin_timing(process, visit);
  unsigned part = part_of(visit);
  if (part == NO_PART)
    return WAY_RUN;
  if (process->role == TRIAL)
    return try(&process->plan->nodes[visit->node], visit);
  kpn1_scout_trace_entry(visit, part);
  return kpn1_scout_findings->parts[part].inside == only(part) ? WAY_RUN : WAY_OPEN;
}

void kpn1_scout_rehearsed(struct visit *visit) {
  struct process *process = &kpn1_scout_process;
  if (process->role == TIMING && visit->node != NO_NODE)
    end_timing(process->plan, visit);
  if (process->role == TRACING && part_of(visit) != NO_PART)
    kpn1_scout_trace_exit();
  if (process->role == TRIAL && part_of(visit) != NO_PART)
    kpn1_scout_findings->trial.running = process->plan->nodes[visit->node].parent;
}
