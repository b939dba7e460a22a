/* When a loop gets a planner and a scout, and when it loses them. One loop has them at a time.
 * The program never waits for either, except under --force. */
#include "../port.h"
#include "../settings.h"
#include "../sync.h"
#include "findings.h"
#include "sandbox.h"
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define CHECK_NS MICROSECONDS(500) /* between looks at the clock */
#define REVIEW_NS MILLISECONDS(3)  /* between verdicts on a scout */
#define SETTLING_NS MILLISECONDS(15) /* for a new scout to get ahead */
#define ABSENCE_NS MILLISECONDS(50) /* after which a loop counts as left */
#define MEAN_NS MILLISECONDS(10)
#define JUDGED_NS MILLISECONDS(12)
#define LONG_UNIT_NS MILLISECONDS(4)
/* What a copy costs the program: a fork, and a fault for each page that it then writes. */
#define COPY_NS(bytes) (MICROSECONDS(600) + (bytes) / 16)
/* The program runs this many times as long as a copy costs, before it makes one. */
enum { WORK_PER_COPY = 8, BUSY_FUEL = 256, MOST_LOSSES = 2, LEAST_UNITS = 4 };

struct history {
  uint64_t first_processor_ns;
  uint64_t first_seen_at, seen_at, resume_at;
  uint64_t units, granted;
  uint64_t unit_ns;
  uint64_t strikes;
};
_Static_assert(sizeof(struct history) <= sizeof((struct kpn_loop *)0)->history, "");

/* What the copies share with the program. */
struct shared {
  struct channel channel;
  struct plan plan;
  struct findings findings;
};

enum phase { IDLE, PLANNING, READY, FOLLOWING, PROBING };

/* The child of a fork finds this all zeros, and starts afresh. */
struct session {
  enum phase phase;
  struct kpn_loop *loop, *favourite;
  const int *thread; /* known by its errno */
  long copy;         /* until it has been seen to end */
  struct shared *shared;
  uint64_t copy_ns, planning_ns;
  uint64_t strikes, resume_at; /* of all loops */
  uint64_t started_at, reviewed_at, first_unit, reviewed_unit;
  uint64_t reviewed_saved_ns, reviewed_missed_ns;
  int64_t units_to_check;
  uint64_t judged_at, judged_unit, scouted_unit_ns;
  unsigned losses, poor_reviews, short_lives;
  struct follower follower;
};

static struct session *session;
static struct plan own_plan;

static struct history *history_of(struct kpn_loop *loop) { return (struct history *)loop->history; }
static bool is_forced(const struct kpn_loop *loop) { return loop->flags & KPN_LOOP_FORCED; }

struct follower *kpn1_scout_follower(void) {
  return session->phase == FOLLOWING && session->thread == &errno ? &session->follower : NULL;
}

static bool copy_lives(void) {
  if (session->copy && kpn1_sandbox_has_ended(session->copy))
    session->copy = 0;
  return session->copy;
}

static void write_stats(void) {
  const struct tally *tally = &session->follower.tally;
  const struct history *history = history_of(session->loop);
  const char *path = kpn1_port_variable("KPN_STATS");
  if (!kpn1_settings()->stats || !path || !tally->replays)
    return;
  char line[256];
  int length = snprintf(line, sizeof line,
                        "scout replays=%" PRIu64 " misses=%" PRIu64 " units=%" PRIu64
                        " line=%" PRIuPTR " ns=%" PRIu64 " saved_ns=%" PRIu64 "\n",
                        tally->replays, tally->misses, history->units - session->first_unit,
                        session->loop->body->line, history->seen_at - session->started_at,
                        tally->saved_ns);
  kpn1_port_append(path, line, length);
}

static void dismiss(enum phase next) {
  if (session->phase == FOLLOWING)
    write_stats();
  if (copy_lives())
    kpn1_sandbox_kill(session->copy);
  session->phase = next;
}

static void strike(uint64_t now) {
  struct history *history = history_of(session->loop);
  dismiss(IDLE);
  uint64_t lost_ns = WORK_PER_COPY * session->copy_ns + session->planning_ns;
  history->resume_at = now + (lost_ns << min(history->strikes++, 12));
  session->resume_at = now + (lost_ns << min(session->strikes++, 12)) / 2;
}

__attribute__((destructor(101))) static void shut_down(void) {
  if (kpn1_scout_process.role != PROGRAM)
    kpn1_sandbox_end();
  if (session && session->thread == &errno)
    dismiss(IDLE);
}

static uint64_t memory_cap(const struct kpn_loop *loop) {
  const struct settings *settings = kpn1_settings();
  return loop->most_bytes && !settings->memory_requested ? loop->most_bytes : settings->memory_bytes;
}

/* Returns whether this is the copy. */
static bool make_copy(enum phase phase, uint64_t now) {
  struct shared *shared = session->shared;
  kpn1_scout_process.loop = session->loop;
  long copy = kpn1_sandbox_copy(shared, sizeof *shared);
  if (copy < 0) {
    strike(now);
  } else if (copy > 0) {
    session->copy = copy;
    session->phase = phase;
    session->started_at = session->reviewed_at = now;
  }
  return copy == 0;
}

static void start_planner(struct kpn_loop *loop, uint64_t now) {
  struct history *history = history_of(loop);
  const struct settings *settings = kpn1_final_settings();
  uint64_t bytes = kpn1_sandbox_weight();
  if (settings->workers < 2 || bytes > memory_cap(loop) ||
      !(session->shared || (session->shared = kpn1_sandbox_share(sizeof *session->shared)))) {
    history->resume_at = UINT64_MAX;
    return;
  }
  session->copy_ns = COPY_NS(bytes);
  uint64_t due_at = history->first_seen_at + WORK_PER_COPY * session->copy_ns;
  if (!is_forced(loop) &&
      (now < due_at || (!settings->workers_requested && kpn1_port_is_saturated()))) {
    history->resume_at = max(due_at, now + REVIEW_NS);
    return;
  }
  /* Networks inside the loop, or threads, keep the cores busy already. */
  if (!is_forced(loop) && kpn1_sandbox_processor_ns() - history->first_processor_ns > (now - history->first_seen_at) * 5 / 4) {
    history->resume_at = now + (now - history->first_seen_at);
    return;
  }
  session->loop = loop;
  session->thread = &errno;
  session->short_lives = session->losses = 0;
  session->shared->plan.saved_ns = session->shared->findings.timed_units = 0;
  if (!make_copy(PLANNING, now))
    return;
  struct shared *shared = (struct shared *)FAR_CHANNEL;
  kpn1_scout_process.plan = &shared->plan;
  kpn1_scout_findings = &shared->findings;
  kpn1_scout_plan((struct brief){history->unit_ns, history->strikes, is_forced(loop)});
}

/* A rehearsal may have scribbled on it. A wrong plan only costs time, as long as its links hold. */
static bool take_plan(const struct plan *plan) {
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

static void start_scout(uint64_t now) {
  struct kpn_loop *loop = session->loop;
  struct follower *follower = &session->follower;
  struct channel *channel = &session->shared->channel;
  memset(channel, 0, offsetof(struct channel, suspect_count));
  /* The new scout's twins start as zeros. */
  kpn1_sandbox_clear(follower, sizeof *follower);
  follower->channel = channel;
  follower->until_report = own_plan.stride;
  follower->may_wait = is_forced(loop) ? copy_lives : NULL;
  session->judged_at = now;
  session->first_unit = session->judged_unit = session->reviewed_unit = history_of(loop)->units;
  session->reviewed_saved_ns = session->reviewed_missed_ns = session->poor_reviews = 0;
  kpn1_scout_process.plan = &own_plan;
  if (!make_copy(FOLLOWING, now))
    return;
  kpn1_scout_process.role = SCOUT;
  kpn1_scout_start_leading((struct channel *)FAR_CHANNEL, history_of(loop)->unit_ns, memory_cap(loop));
  kpn1_sandbox_confine();
}

/* The next scout starts from the program's own state. It makes no records that never matched. */
static void replace_scout(uint64_t now) {
  const struct tally *tally = &session->follower.tally;
  for (unsigned at = ROOT; at < own_plan.node_count; at++)
    if (tally->node_misses[at] > 4 && !tally->node_replays[at] && tally->replays > 4 * tally->node_misses[at] / 16)
      own_plan.nodes[at].lead = UINT32_MAX;
  bool has_paid = tally->saved_ns > WORK_PER_COPY * session->copy_ns;
  session->short_lives = has_paid ? 0 : session->short_lives + 1;
  if (tally->saved_ns > 8 * WORK_PER_COPY * session->copy_ns)
    history_of(session->loop)->strikes /= 2, session->strikes /= 2;
  if (session->short_lives >= (is_forced(session->loop) ? 8 : 2))
    strike(now);
  else
    dismiss(READY);
}

static bool is_gain(uint64_t scouted_ns, uint64_t plain_ns) { return scouted_ns < plain_ns - plain_ns / 16; }

/* Units may have grown dearer, or the machine slower. So a loss counts only once they have been
 * timed again without the scout. */
static void probe(uint64_t now) {
  struct history *history = history_of(session->loop);
  uint64_t units = history->units - session->judged_unit;
  if (units < LEAST_UNITS || now - session->judged_at < JUDGED_NS / 2)
    return;
  history->unit_ns = 1 + (now - session->judged_at) / units;
  session->losses = 0;
  if (is_gain(session->scouted_unit_ns, history->unit_ns))
    session->phase = READY;
  else
    strike(now);
}

static void review(uint64_t now) {
  const struct tally *tally = &session->follower.tally;
  const struct history *history = history_of(session->loop);
  uint64_t units = history->units - session->reviewed_unit;
  bool forced = is_forced(session->loop);
  if (units < LEAST_UNITS || (!forced && now - session->reviewed_at < REVIEW_NS))
    return;
  uint64_t saved_ns = tally->saved_ns - session->reviewed_saved_ns;
  uint64_t missed_ns = tally->missed_ns - session->reviewed_missed_ns;
  bool is_settled = now - session->started_at > SETTLING_NS;
  bool is_wrong = missed_ns > saved_ns / 4, is_slow = saved_ns < units * own_plan.saved_ns / 4;
  session->poor_reviews = is_wrong ? session->poor_reviews + 4 : is_slow && is_settled ? session->poor_reviews + 1 : 0;
  session->reviewed_at = now;
  session->reviewed_unit = history->units;
  session->reviewed_saved_ns = tally->saved_ns;
  session->reviewed_missed_ns = tally->missed_ns;
  /* Whatever the estimates say, units must have become shorter. */
  if (!forced && is_settled && now - session->judged_at > JUDGED_NS) {
    uint64_t unit_ns = (now - session->judged_at) / (history->units - session->judged_unit);
    bool is_loss = !is_gain(unit_ns, history->unit_ns);
    session->scouted_unit_ns = session->losses ? min(session->scouted_unit_ns, unit_ns) : unit_ns;
    session->losses = is_loss ? session->losses + 1 : 0;
    session->judged_at = now;
    session->judged_unit = history->units;
  }
  if (session->losses >= MOST_LOSSES)
    dismiss(PROBING);
  else if ((forced && is_wrong) || session->poor_reviews >= 8 || (is_slow && !copy_lives()))
    replace_scout(now);
}

/* Counts the units since the last look, and returns how many are to pass before the next. */
static uint64_t keep_time(struct kpn_loop *loop, uint64_t now, bool is_scouted) {
  struct history *history = history_of(loop);
  if (!history->granted) {
    history->first_seen_at = now;
    history->first_processor_ns = kpn1_sandbox_processor_ns();
    history->resume_at = is_forced(loop) ? 0 : now + WORK_PER_COPY * COPY_NS(0);
  } else if (!is_scouted) {
    /* Units differ, so the mean is over many, of which the latest count most. */
    uint64_t weight = min(max(MEAN_NS / max(history->unit_ns, 1), 16), history->units);
    history->unit_ns = 1 + (history->unit_ns * weight + now - history->seen_at) / (weight + history->granted);
  }
  history->units += history->granted;
  history->seen_at = now;
  uint64_t fitting = is_forced(loop) ? 1 : CHECK_NS / max(history->unit_ns, 1);
  return history->granted = clamp(fitting, 1, 2 * history->granted + 1);
}

/* Of nested loops the outermost has the longest units, and leaves the least outside the plan. But
 * rehearsing very long ones takes long. */
static uint64_t merit(const struct history *history) {
  return history->unit_ns > LONG_UNIT_NS ? 0 : history->unit_ns;
}

static bool is_absent(const struct history *history, uint64_t now, uint64_t patience_ns) {
  return now - history->seen_at > patience_ns + 4 * history->unit_ns;
}

/* Whether this is the best of the loops that are running. One that has failed gives others a turn. */
static bool compete(struct kpn_loop *loop, uint64_t now) {
  const struct history *own = history_of(loop);
  if (own->units < (is_forced(loop) ? 1 : LEAST_UNITS))
    return false;
  const struct history *best = session->favourite ? history_of(session->favourite) : NULL;
  if (!best || is_absent(best, now, REVIEW_NS) || own->strikes < best->strikes ||
      (own->strikes == best->strikes && merit(own) > merit(best)))
    session->favourite = loop;
  return session->favourite == loop;
}

static void advance(struct kpn_loop *loop, uint64_t now) {
  const struct history *history = history_of(loop);
  bool is_favourite = compete(loop, now);
  if (session->phase != IDLE && (session->loop != loop || session->thread != &errno)) {
    if (session->loop != loop && !is_absent(history_of(session->loop), now, ABSENCE_NS))
      return;
    dismiss(IDLE);
  }
  if (session->phase == FOLLOWING)
    review(now);
  else if (session->phase == PROBING)
    probe(now);
  else if (session->phase == IDLE && now >= max(history->resume_at, session->resume_at) &&
           is_favourite && !copy_lives())
    start_planner(loop, now);
  if (kpn1_scout_process.role != PROGRAM)
    return;
  while (is_forced(loop) && (session->phase == PLANNING || session->phase == READY) && copy_lives())
    kpn1_sandbox_nap(MICROSECONDS(100));
  if (session->phase == PLANNING && !copy_lives()) {
    session->planning_ns = now - session->started_at;
    if (take_plan(&session->shared->plan))
      session->phase = READY;
    else
      strike(now);
  }
  /* The channel is free only once the last scout has gone. */
  if (session->phase == READY && !copy_lives())
    start_scout(now);
}

static bool ask_in_copy(struct kpn_loop *loop, intptr_t *fuel) {
  struct process *process = &kpn1_scout_process;
  bool is_ours = loop == process->loop && !process->is_in_unit;
  *fuel = loop == process->loop ? 0 : INTPTR_MAX;
  if (is_ours && process->role > SCOUT)
    kpn1_scout_rehearse_unit();
  return is_ours;
}

static bool consult(struct kpn_loop *loop, intptr_t *fuel) {
  if (kpn1_settings()->workers < 2 || !(session || (session = kpn1_sandbox_keep(sizeof *session)))) {
    *fuel = INTPTR_MAX;
    return false;
  }
  uint64_t now = kpn1_port_now();
  uint64_t units = keep_time(loop, now, session->loop == loop && kpn1_scout_follower());
  advance(loop, now);
  if (kpn1_scout_process.role != PROGRAM)
    return ask_in_copy(loop, fuel);
  bool is_scouted = session->loop == loop && kpn1_scout_follower();
  if (is_scouted)
    session->units_to_check = units;
  *fuel = is_scouted ? 0 : units - 1;
  return is_scouted;
}

/* A unit holds the token, which keeps other threads and nested loops out. */
bool kpn1_scout_ask(struct kpn_loop *loop, intptr_t *fuel) {
  if (kpn1_scout_process.role != PROGRAM)
    return ask_in_copy(loop, fuel);
  if (!kpn1_token_take()) {
    *fuel = BUSY_FUEL;
    return false;
  }
  if (session && session->loop == loop && kpn1_scout_follower() && --session->units_to_check > 0)
    return true;
  int error = errno;
  bool is_scouted = consult(loop, fuel);
  errno = error;
  if (!is_scouted)
    kpn1_token_return();
  return is_scouted;
}

void kpn1_scout_unit(void *frame, struct kpn_loop *loop) {
  struct process *process = &kpn1_scout_process;
  process->is_in_unit = true;
  process->at = NO_NODE;
  /* A network in the loop would want the scout's core. */
  _Atomic uint32_t *token = loop->network_token;
  bool has_token = token && !atomic_exchange_explicit(token, 1, memory_order_acquire);
  kpn1_scout_section(frame, loop->body);
  if (has_token)
    atomic_store_explicit(token, 0, memory_order_release);
  process->is_in_unit = false;
  kpn1_token_return();
}
