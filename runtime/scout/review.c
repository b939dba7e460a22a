/* Whether a scout is worth its core: by what its records save, and by the clock. */
#include "session.h"

#define SETTLING_NS MILLISECONDS(15) /* for a new scout to get ahead */
#define JUDGED_NS MILLISECONDS(12)
enum { MOST_LOSSES = 2, MOST_APPEALS = 2 };

static bool has_paid(void) {
  return SESSION->follower.tally.saved_ns > WORK_PER_COPY * SESSION->copy_ns;
}

/* The next scout starts from the program's own state. It makes no records that never matched. */
static void replace_scout(uint64_t now) {
  const struct tally *tally = &SESSION->follower.tally;
  for (unsigned at = ROOT; at < kpn1_scout_process.plan->node_count; at++)
    if (tally->node_misses[at] > 4 && !tally->node_replays[at] &&
        tally->replays > 4 * tally->node_misses[at] / 16)
      kpn1_scout_process.plan->nodes[at].lead = UINT32_MAX;
  SESSION->short_lives = has_paid() ? 0 : SESSION->short_lives + 1;
  if (tally->saved_ns > 8 * WORK_PER_COPY * SESSION->copy_ns)
    history_of(SESSION->loop)->strikes /= 2, SESSION->strikes /= 2;
  /* One that was merely too slow would be so again. */
  bool was_slow = !has_paid() && !tally->misses && kpn1_scout_copy_lives();
  if (SESSION->short_lives >= (is_forced(SESSION->loop) ? 8 : was_slow ? 1 : 2))
    kpn1_scout_strike(now, FEW_REPLAYS);
  else
    kpn1_scout_dismiss(READY);
}

static bool is_gain(uint64_t scouted_ns, uint64_t plain_ns) {
  return scouted_ns < plain_ns - plain_ns / 16;
}

/* Units may have grown dearer, or the machine slower. So a loss counts only once they have been
 * timed again without the scout, and not the first time if its records were worth much. */
void kpn1_scout_probe(uint64_t now) {
  struct history *history = history_of(SESSION->loop);
  uint64_t units = history->units - SESSION->judged_unit;
  if (units < LEAST_UNITS || now - SESSION->judged_at < JUDGED_NS / 2)
    return;
  history->unit_ns = 1 + (now - SESSION->judged_at) / units;
  SESSION->losses = 0;
  bool was_useful =
      SESSION->follower.tally.saved_ns > (SESSION->judged_at - SESSION->started_at) / 5;
  if (is_gain(SESSION->scouted_unit_ns, history->unit_ns) ||
      (was_useful && SESSION->appeals++ < MOST_APPEALS))
    SESSION->phase = READY;
  else
    kpn1_scout_strike(now, NO_SPEED_UP);
}

void kpn1_scout_review(uint64_t now) {
  const struct tally *tally = &SESSION->follower.tally;
  const struct history *history = history_of(SESSION->loop);
  uint64_t units = history->units - SESSION->reviewed_unit;
  bool forced = is_forced(SESSION->loop);
  if (units < LEAST_UNITS || (!forced && now - SESSION->reviewed_at < REVIEW_NS))
    return;
  uint64_t saved_ns = tally->saved_ns - SESSION->reviewed_saved_ns;
  uint64_t missed_ns = tally->missed_ns - SESSION->reviewed_missed_ns;
  bool is_settled = now - SESSION->started_at > SETTLING_NS;
  bool is_wrong = missed_ns > saved_ns / 4,
       is_slow = saved_ns < units * kpn1_scout_process.plan->saved_ns / 4;
  SESSION->poor_reviews = is_wrong                ? SESSION->poor_reviews + 4
                          : is_slow && is_settled ? SESSION->poor_reviews + 1
                                                  : 0;
  SESSION->reviewed_at = now;
  SESSION->reviewed_unit = history->units;
  SESSION->reviewed_saved_ns = tally->saved_ns;
  SESSION->reviewed_missed_ns = tally->missed_ns;
  bool is_useless = tally->saved_ns < (now - SESSION->started_at) / 6;
  /* Whatever the estimates say, units must have become shorter. */
  if (!forced && is_settled && now - SESSION->judged_at > JUDGED_NS) {
    uint64_t unit_ns = (now - SESSION->judged_at) / (history->units - SESSION->judged_unit);
    /* Nor is it a gain if they have become so by themselves. */
    bool is_loss = !is_gain(unit_ns, history->unit_ns) || is_useless;
    SESSION->scouted_unit_ns = SESSION->losses ? min(SESSION->scouted_unit_ns, unit_ns) : unit_ns;
    SESSION->losses = is_loss ? SESSION->losses + 1 : 0;
    SESSION->appeals -= SESSION->appeals && !is_loss;
    SESSION->judged_at = now;
    SESSION->judged_unit = history->units;
  }
  /* Rare misses may come from a value that changed once, in code that the scout skips. */
  bool is_stale = !forced && tally->missed_ns >> SESSION->refreshes > SESSION->copy_ns &&
                  tally->missed_ns > tally->saved_ns / 32 && has_paid();
  SESSION->refreshes += 2 * is_stale;
  if (SESSION->losses >= MOST_LOSSES && is_useless)
    kpn1_scout_strike(now, FEW_REPLAYS);
  else if (SESSION->losses >= MOST_LOSSES)
    kpn1_scout_dismiss(PROBING);
  else if ((forced && is_wrong) || is_stale || SESSION->poor_reviews >= 8 ||
           (is_slow && !kpn1_scout_copy_lives()))
    replace_scout(now);
}
