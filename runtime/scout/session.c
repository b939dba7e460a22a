/* Starts and ends the planner and the scout. */
#include "session.h"
#include "../port.h"
#include "../settings.h"
#include "sandbox.h"
#include <errno.h>
#include <string.h>

struct session *kpn1_scout_session;
static struct plan own_plan;

struct follower *kpn1_scout_follower(void) {
  return SESSION->phase == FOLLOWING && SESSION->thread == &errno ? &SESSION->follower : NULL;
}

bool kpn1_scout_copy_lives(void) {
  if (SESSION->copy && kpn1_sandbox_has_ended(SESSION->copy))
    SESSION->copy = 0;
  return SESSION->copy;
}

void kpn1_scout_dismiss(enum phase next) {
  if (SESSION->phase == FOLLOWING)
    kpn1_scout_write_tally();
  if (kpn1_scout_copy_lives())
    kpn1_sandbox_kill(SESSION->copy);
  SESSION->phase = next;
}

void kpn1_scout_strike(uint64_t now, enum obstacle obstacle) {
  struct history *history = history_of(SESSION->loop);
  kpn1_scout_dismiss(IDLE);
  kpn1_scout_explain(SESSION->loop, obstacle);
  uint64_t faults_ns = FAULTS_NS(kpn1_sandbox_dirtied_bytes() - SESSION->dirtied_bytes);
  uint64_t copies_ns = SESSION->copy_ns + min(faults_ns, 16 * SESSION->copy_ns);
  uint64_t lost_ns = WORK_PER_COPY * copies_ns + SESSION->planning_ns;
  /* A planner that has found nothing seldom finds more, and may slow the program while it looks. */
  unsigned patience = obstacle == NO_GAIN || obstacle == NO_STABLE_PLAN ? 16 : 1;
  history->resume_at = now + (patience * lost_ns << min(2 * history->strikes++, 12));
  SESSION->resume_at = now + (lost_ns << min(2 * SESSION->strikes++, 12)) / 2;
}

__attribute__((destructor(101))) void kpn1_scout_quit(void) {
  if (kpn1_scout_process.role != PROGRAM)
    kpn1_sandbox_end();
  if (!SESSION || SESSION->thread != &errno || SESSION->process != kpn1_sandbox_process())
    return;
  kpn1_scout_dismiss(IDLE);
  for (uint64_t until = kpn1_port_now() + MILLISECONDS(100);
       kpn1_scout_copy_lives() && kpn1_port_now() < until;)
    kpn1_port_yield();
}

static uint64_t memory_cap(const struct kpn_loop *loop) {
  const struct settings *settings = kpn1_settings();
  return loop->most_bytes && !settings->memory_requested ? loop->most_bytes
                                                         : settings->memory_bytes;
}

/* Returns whether this is the copy. */
static bool make_copy(enum phase phase, uint64_t now) {
  struct shared *shared = SESSION->shared;
  kpn1_scout_process.loop = SESSION->loop;
  long copy = kpn1_sandbox_copy(shared, sizeof *shared);
  if (copy < 0) {
    kpn1_scout_strike(now, NO_COPY);
  } else if (copy > 0) {
    SESSION->copy = copy;
    SESSION->phase = phase;
    SESSION->started_at = SESSION->reviewed_at = now;
  }
  return copy == 0;
}

void kpn1_scout_start_planner(struct kpn_loop *loop, uint64_t now) {
  struct history *history = history_of(loop);
  const struct settings *settings = kpn1_final_settings();
  uint64_t bytes = kpn1_sandbox_weight();
  if (settings->workers < 2 || bytes > memory_cap(loop) ||
      !(SESSION->shared || (SESSION->shared = kpn1_sandbox_share(sizeof *SESSION->shared)))) {
    history->resume_at = UINT64_MAX;
    kpn1_scout_explain(loop, settings->workers < 2 ? NO_CORE : NO_COPY);
    return;
  }
  SESSION->copy_ns = COPY_NS(bytes);
  uint64_t due_at = history->first_seen_at +
                    max(WORK_PER_COPY * SESSION->copy_ns, UNITS_PER_PLAN * history->unit_ns);
  if (!is_forced(loop) &&
      (now < due_at || (!settings->workers_requested && kpn1_port_is_saturated()))) {
    history->resume_at = max(due_at, now + REVIEW_NS);
    if (now >= due_at)
      kpn1_scout_explain(loop, NO_CORE);
    return;
  }
  /* Networks inside the loop, or threads, keep the cores busy already. */
  if (!is_forced(loop) && kpn1_sandbox_processor_ns() - history->first_processor_ns >
                              (now - history->first_seen_at) * 5 / 4) {
    history->resume_at = now + (now - history->first_seen_at);
    return;
  }
  SESSION->loop = loop;
  SESSION->thread = &errno;
  SESSION->first_unit_ns = history->unit_ns;
  SESSION->process = kpn1_sandbox_process();
  SESSION->dirtied_bytes = kpn1_sandbox_dirtied_bytes();
  SESSION->short_lives = SESSION->losses = SESSION->appeals = SESSION->refreshes = 0;
  SESSION->shared->plan.saved_ns = SESSION->shared->findings.timed_units = 0;
  SESSION->shared->plan.obstacle = NO_COPY;
  if (!make_copy(PLANNING, now))
    return;
  struct shared *shared = (struct shared *)FAR_CHANNEL;
  kpn1_scout_process.plan = &shared->plan;
  kpn1_scout_findings = &shared->findings;
  kpn1_scout_plan((struct brief){history->unit_ns, history->strikes, is_forced(loop)});
}

/* A rehearsal may have scribbled on it. A wrong plan only costs time, as long as its links hold. */
bool kpn1_scout_take_plan(const struct plan *plan) {
  if (!plan->saved_ns || plan->node_count > MOST_NODES || !plan->stride ||
      plan->ring_lines > MOST_RING_LINES || __builtin_popcount(plan->ring_lines) != 1)
    return false;
  memcpy(&own_plan, plan, offsetof(struct plan, nodes[plan->node_count]));
  uint64_t guessed_bytes = 0;
  for (unsigned at = ROOT; at < own_plan.node_count; at++) {
    const struct node *node = &own_plan.nodes[at];
    for (int i = 0; i < 2; i++) {
      unsigned link = i ? node->first_child : node->next_sibling;
      if (link && (link <= at || link >= own_plan.node_count))
        return false;
    }
    guessed_bytes = max(guessed_bytes, node->guess + 4096ul);
  }
  for (int branch = 0; branch < KPN_MOST_BRANCHES; branch++)
    kpn1_scout_known_ways[branch] |= plan->known_ways[branch];
  memcpy(own_plan.guesses, plan->guesses, min(guessed_bytes, sizeof plan->guesses));
  return true;
}

void kpn1_scout_start(uint64_t now) {
  struct kpn_loop *loop = SESSION->loop;
  struct follower *follower = &SESSION->follower;
  struct channel *channel = &SESSION->shared->channel;
  memset(channel, 0, offsetof(struct channel, suspect_count));
  /* The new scout's twins start as zeros. */
  kpn1_sandbox_clear(follower, sizeof *follower);
  follower->channel = channel;
  follower->until_report = own_plan.stride;
  follower->may_wait = is_forced(loop) ? kpn1_scout_copy_lives : NULL;
  SESSION->judged_at = now;
  SESSION->first_unit = SESSION->judged_unit = SESSION->reviewed_unit = history_of(loop)->units;
  SESSION->reviewed_saved_ns = SESSION->reviewed_missed_ns = SESSION->poor_reviews = 0;
  kpn1_scout_process.plan = &own_plan;
  if (!make_copy(FOLLOWING, now))
    return;
  kpn1_scout_process.role = SCOUT;
  kpn1_scout_start_leading((struct channel *)FAR_CHANNEL, history_of(loop)->unit_ns,
                           memory_cap(loop));
  kpn1_sandbox_confine();
}
