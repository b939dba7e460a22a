#include "trials.h"

/* The first sequential entry finds its data in the other cores' caches, so the second counts. */
enum { NO_TRIAL, FIRST_ENTRY, SECOND_ENTRY };

enum {
  ROUTINE_ENTRIES = 64, /* between trials; grows fourfold with each win */
  ROUTINE_NS = MILLISECONDS(4),
  DOUBTFUL_ENTRIES = 4, /* after a loss */
  DOUBTFUL_NS = MILLISECONDS(1),
  MOST_WINS = 2,
  CONVICTING_LOSSES = 3, /* in a row */
  MOST_LOSSES = CONVICTING_LOSSES + 2,
};

static bool is_due(const struct trials *trials) {
  if (trials->losses)
    return trials->entries >= DOUBTFUL_ENTRIES && trials->network_ns >= DOUBTFUL_NS;
  return trials->entries >= (uint32_t)ROUTINE_ENTRIES << 2 * trials->wins &&
         trials->network_ns >= (uint64_t)ROUTINE_NS << 2 * trials->wins;
}

/* A loser waits 16, 64 and then 256 times as long as it has just run. */
static void judge(struct trials *trials, uint64_t sequential_ps, uint64_t now) {
  if (trials->network_ps < sequential_ps) {
    trials->wins += trials->wins < MOST_WINS;
    trials->losses = 0;
    return;
  }
  trials->wins = 0;
  trials->losses += trials->losses < MOST_LOSSES;
  if (trials->losses >= CONVICTING_LOSSES)
    trials->resume_at =
        now + (trials->network_ns << (4 + 2 * (trials->losses - CONVICTING_LOSSES)));
}

bool kpn1_trials_ask(struct trials *trials, kpn_word rounds, uint64_t now) {
  uint64_t period_ns = now - trials->asked_at, before = trials->rounds;
  bool is_alike = max(rounds, before) - min(rounds, before) <= before / 8;
  if (trials->stage == FIRST_ENTRY && is_alike) {
    trials->stage = SECOND_ENTRY;
  } else if (trials->stage != NO_TRIAL) {
    if (trials->stage == SECOND_ENTRY)
      judge(trials, cost_of(period_ns, before), now);
    trials->stage = NO_TRIAL;
    trials->network_ns = trials->entries = 0;
  } else if (trials->ran_ns) {
    trials->entries++;
    trials->network_ns += trials->ran_ns;
    /* Where the rest of the program takes longer, its noise would decide. */
    if (is_due(trials) && is_alike && 2 * trials->ran_ns >= period_ns) {
      trials->network_ps = cost_of(period_ns, before);
      trials->stage = FIRST_ENTRY;
    }
  }
  trials->asked_at = now;
  trials->rounds = rounds;
  trials->ran_ns = 0;
  return trials->stage != NO_TRIAL || now < trials->resume_at;
}
