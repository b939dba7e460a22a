/* The calls that a gate makes: they time the loops, pick one, and move its session on. */
#include "../port.h"
#include "../settings.h"
#include "../sync.h"
#include "sandbox.h"
#include "session.h"
#include <errno.h>

#define CHECK_NS MICROSECONDS(500)  /* between looks at the clock */
#define ABSENCE_NS MILLISECONDS(50) /* after which a loop counts as left */
#define MEAN_NS MILLISECONDS(10)
#define LONG_UNIT_NS MILLISECONDS(4)
/* To pass through the runtime would take too much of a shorter unit. */
enum { LEAST_UNIT_NS = 400 };
enum { BUSY_FUEL = 256 };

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
    uint64_t unit_ns =
        1 + (history->unit_ns * weight + now - history->seen_at) / (weight + history->granted);
    /* A planner slows the program if the two cores are threads of one. */
    bool is_planned = SESSION->phase == PLANNING && SESSION->loop == loop;
    history->unit_ns = is_planned ? min(unit_ns, SESSION->first_unit_ns) : unit_ns;
  }
  history->units += history->granted;
  history->seen_at = now;
  uint64_t fitting = is_forced(loop) ? 1 : CHECK_NS / max(history->unit_ns, 1);
  return history->granted = clamp(fitting, 1, 2 * history->granted + 1);
}

/* Of nested loops the outermost has the longest units, and leaves the least outside the plan. But
 * rehearsing very long ones takes long. */
static uint64_t merit(struct kpn_loop *loop) {
  uint64_t unit_ns = history_of(loop)->unit_ns;
  return unit_ns > LONG_UNIT_NS && !is_forced(loop) ? 0 : unit_ns;
}

static bool is_absent(const struct history *history, uint64_t now, uint64_t patience_ns) {
  return now - history->seen_at > patience_ns + 4 * history->unit_ns;
}

/* Whether this is the best of the loops that are running. One that has failed gives others a turn.
 */
static bool compete(struct kpn_loop *loop, uint64_t now) {
  const struct history *own = history_of(loop);
  if (is_forced(loop) ? !own->units : own->units < LEAST_UNITS || own->unit_ns < LEAST_UNIT_NS)
    return false;
  const struct history *best = SESSION->favourite ? history_of(SESSION->favourite) : NULL;
  if (!best || is_absent(best, now, REVIEW_NS) || own->strikes < best->strikes ||
      (own->strikes == best->strikes && merit(loop) > merit(SESSION->favourite)))
    SESSION->favourite = loop;
  return SESSION->favourite == loop;
}

/* Under --force the program waits for a copy that is to end, so that tests are repeatable. */
static void await_copy(const struct kpn_loop *loop) {
  while (is_forced(loop) && SESSION->phase != FOLLOWING && kpn1_scout_copy_lives())
    kpn1_sandbox_nap(MICROSECONDS(100));
}

static void advance(struct kpn_loop *loop, uint64_t now) {
  const struct history *history = history_of(loop);
  bool is_favourite = compete(loop, now);
  if (SESSION->phase != IDLE && (SESSION->loop != loop || SESSION->thread != &errno)) {
    /* Under --force nothing waits until the outer loops have been timed. */
    if (SESSION->loop != loop && !(is_forced(loop) && is_favourite) &&
        !is_absent(history_of(SESSION->loop), now, ABSENCE_NS))
      return;
    kpn1_scout_dismiss(IDLE);
    await_copy(loop);
  }
  if (SESSION->phase == FOLLOWING)
    kpn1_scout_review(now);
  else if (SESSION->phase == PROBING)
    kpn1_scout_probe(now);
  else if (SESSION->phase == IDLE && now >= max(history->resume_at, SESSION->resume_at) &&
           is_favourite && !kpn1_scout_copy_lives())
    kpn1_scout_start_planner(loop, now);
  if (kpn1_scout_process.role != PROGRAM)
    return;
  await_copy(loop);
  if (SESSION->phase == PLANNING && !kpn1_scout_copy_lives()) {
    SESSION->planning_ns = now - SESSION->started_at;
    if (kpn1_scout_take_plan(&SESSION->shared->plan))
      SESSION->phase = READY;
    else
      kpn1_scout_strike(now, SESSION->shared->plan.obstacle % OBSTACLES);
  }
  /* The channel is free only once the last scout has gone. */
  if (SESSION->phase == READY && !kpn1_scout_copy_lives())
    kpn1_scout_start(now);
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
  if (kpn1_settings()->workers < 2 ||
      !(SESSION || (SESSION = kpn1_sandbox_keep(sizeof *SESSION)))) {
    *fuel = INTPTR_MAX;
    return false;
  }
  uint64_t now = kpn1_port_now();
  uint64_t units = keep_time(loop, now, SESSION->loop == loop && kpn1_scout_follower());
  advance(loop, now);
  if (kpn1_scout_process.role != PROGRAM)
    return ask_in_copy(loop, fuel);
  bool is_scouted = SESSION->loop == loop && kpn1_scout_follower();
  if (is_scouted)
    SESSION->units_to_check = units;
  *fuel = is_scouted ? 0 : units - 1;
  return is_scouted;
}

/* A unit holds the token, which keeps other threads and nested loops out. */
bool kpn1_scout_ask(struct kpn_loop *loop, intptr_t *fuel) {
  if (kpn1_scout_process.role != PROGRAM)
    return ask_in_copy(loop, fuel);
  if (!kpn1_token_take_alone()) {
    *fuel = BUSY_FUEL;
    return false;
  }
  if (SESSION && SESSION->loop == loop && kpn1_scout_follower() && --SESSION->units_to_check > 0)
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
  bool has_token = token && atomic_compare_exchange_strong(token, &(uint32_t){0}, 1);
  kpn1_scout_section(frame, loop->body);
  if (has_token)
    atomic_store_explicit(token, 0, memory_order_release);
  process->is_in_unit = false;
  kpn1_token_return();
}
