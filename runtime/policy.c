#include "policy.h"

enum {
  PROBE_NS = MICROSECONDS(200),
  BLOCKING_PROBE_NS = MILLISECONDS(8), /* a pipe fills and empties in lumps */
  FIRST_STEP_NS = MICROSECONDS(10),    /* short, in case this entry's rounds cost far more */
  LONGEST_STEP_NS = MILLISECONDS(1),
  UNASKED_NS = MICROSECONDS(12),          /* an entry this short would notice the cost of asking */
  WORTHWHILE_NS = MICROSECONDS(60),       /* the least work that a run can speed up */
  WORTHWHILE_SWEEP_NS = MICROSECONDS(12), /* the same while the helpers still spin */
  SWEEPING_NS = MILLISECONDS(4),          /* the work that shows a loop to be a sweep */
  THREADS_NS = MILLISECONDS(1),           /* the work that justifies the first thread */
  THREAD_NS = MICROSECONDS(250),          /* and each further one */
  TRUSTED_NS = MILLISECONDS(5),     /* expected work that justifies threads before it is measured */
  MAYBE_LONG_NS = MICROSECONDS(10), /* a round estimated at more than this may take a millisecond */
  OVERDRAFT_NS = MICROSECONDS(500),
  SAVINGS_NS = MILLISECONDS(8), /* rides out a lost time slice, but not a lasting change */
  ROUTINE_PROBE_NS = MILLISECONDS(16),
  DEFERRAL_NS = MILLISECONDS(32), /* between looks for an idle core */

  ROUNDS_PER_PROBE = 128, /* for two workers: a probe is a round or more, a small share */
  ROUNDS_TO_CONFIRM = 8,  /* fewer could all be cheap, or dear, by chance */
  FIRST_STEP_SHARE = 32,  /* an entry's first step is at most this fraction of it */
  SWEEP_SHARE = 32,       /* a sweep has at least this fraction of the time that passes */
  BRIEF_SHARE = 256,      /* runs that do not pay take at most this fraction of the work */
  ESTIMATE_ERROR = 100,
  QUIET_ENTRIES = 8,
  MAX_STRIKES = 4,
  MAX_TRUST = 2,
  MAX_REFUSALS = 16,
};

static bool is(const struct site_record *site, kpn_word flag) { return site->flags & flag; }
static uint64_t round_ns(const struct site_record *site) { return site->round_ps / 1000; }
static kpn_word as_fuel(uint64_t rounds) { return clamp(rounds, 1, KPN_UNKNOWN); }

static uint64_t pairs_of(const struct site_record *site) { return max(site->workers / 2, 1); }

static uint64_t probe_ns(const struct site_record *site) {
  return site->blocks ? BLOCKING_PROBE_NS : PROBE_NS;
}

/* Two cores save half of it at most. */
static uint64_t first_thread_ns(const struct site_record *site) {
  return THREADS_NS + 2 * (uint64_t)site->tax_ns;
}

/* A *sweep* is a loop that is entered over and over, as in a solver's time step. */
static uint64_t worthwhile_ns(const struct site_record *site, uint64_t now) {
  bool is_sweep = site->work_ns >= max(SWEEPING_NS, (now - site->first_asked_at) / SWEEP_SHARE);
  return is_sweep ? WORTHWHILE_SWEEP_NS : WORTHWHILE_NS;
}

/* ---- Verdicts ---- */

/* The network has to win by a margin, because it occupies more cores. */
static int64_t lead_of(const struct site_record *site, uint64_t rounds, uint64_t wall_ns) {
  return (int64_t)duration_of(rounds, site->round_ps) -
         (int64_t)(wall_ns + wall_ns / (site->blocks ? 8 : 32));
}

static void clear_accounts(struct site_record *site) {
  site->lead_ns = site->overlap_ns = 0;
  site->slump_ns = site->slump_rounds = 0;
  site->may_lose = false;
}

static void want_probe(struct site_record *site) {
  site->probed = false;
  site->sample_ns = site->sample_rounds = 0;
}

/* Waits 2, 8, 32 and then 128 times the loss, so that retries come to cost under 1%. */
static void strike(struct site_record *site, uint64_t now) {
  int64_t worst = site->lead_ns < site->overlap_ns ? site->lead_ns : site->overlap_ns;
  /* A longer loss than this was a stopped process or a blocked write, and will not recur. */
  uint64_t loss = clamp(-worst, OVERDRAFT_NS, MILLISECONDS(20) + 8 * round_ns(site));
  site->strikes += site->strikes < MAX_STRIKES;
  site->resume_at = now + (loss << (2 * site->strikes - 1));
  site->was_deferred = false;
  site->trust = 0;
  clear_accounts(site);
}

/* ---- In the sequential loop ---- */

/* One dear round shows that the network does not lose. To confirm that it does takes several, which
 * then cost nothing.
 */
static void finish_probe(struct site_record *site, uint64_t now) {
  bool loses = site->may_lose && lead_of(site, site->slump_rounds, site->slump_ns) < 0;
  if (loses && site->sample_rounds < ROUNDS_TO_CONFIRM)
    return;
  site->probed = true;
  site->sample_ns = site->sample_rounds = 0;
  site->network_ns = site->network_rounds = 0;
  if (loses)
    strike(site, now);
  else if (site->may_lose)
    clear_accounts(site);
}

static void observe_step(struct site_record *site, struct entry_record *entry, uint64_t now) {
  uint64_t ns = now - entry->since;
  entry->sequential_ns += ns;
  site->work_ns += ns;
  /* A step that is a whole probe is not diluted with what cheaper entries left. */
  if (ns >= probe_ns(site) && !site->may_lose)
    site->sample_ns = site->sample_rounds = 0;
  site->sample_ns += ns;
  site->sample_rounds += entry->granted;
  /* Part of a probe is noisy, but better than a figure that is out of date. */
  if (!site->probed || site->sample_ns >= probe_ns(site))
    site->round_ps = cost_of(site->sample_ns, site->sample_rounds);
  site->measured = true;
  if (site->sample_ns >= probe_ns(site))
    finish_probe(site, now);
}

static void begin_entry(struct site_record *site, struct entry_record *entry, uint64_t now) {
  *entry = (struct entry_record){.phase = ENTRY_UNTIMED};
  if (!site->work_ns)
    site->first_asked_at = now;
  if (is(site, KPN_SITE_FORCED) || ++site->quiet_entries < QUIET_ENTRIES)
    return;
  /* Only by doubling: entries that have stopped asking can never lower the fuel again. */
  site->quiet_entries = 0;
  uint64_t unasked_ns = UNASKED_NS * (site->measured ? 1 : ESTIMATE_ERROR);
  site->fuel = min(plus(times(site->fuel, 2), 1), count_in(unasked_ns, site->round_ps));
}

/* The reason may hold for this entry alone, so the site's other entries do not wait. */
static void note_refusal(struct site_record *site, struct entry_record *entry, uint64_t now) {
  entry->refusals += entry->refusals < MAX_REFUSALS;
  if (is(site, KPN_SITE_FORCED)) {
    entry->redo = (kpn_word)1 << (entry->refusals - 1);
    return;
  }
  uint64_t ns = max(now - entry->since, MICROSECONDS(25));
  entry->resume_at = now + (ns << min(entry->refusals, 10));
  site->brief_until = site->work_ns + BRIEF_SHARE * ns;
  site->was_refused = true;
}

static bool can_afford_probe(const struct site_record *site, kpn_word remaining) {
  uint64_t rounds = plus(site->network_rounds, remaining == KPN_UNKNOWN ? 0 : remaining);
  if (site->may_lose || rounds >= ROUNDS_PER_PROBE * pairs_of(site))
    return true;
  return round_ns(site) <= (site->measured ? PROBE_NS : MAYBE_LONG_NS);
}

static enum delay delay_of(const struct site_record *site, const struct entry_record *entry,
                           kpn_word remaining, uint64_t now) {
  if (now < entry->resume_at)
    return DELAY_REFUSED;
  if (now < site->resume_at)
    return site->was_deferred ? DELAY_BUSY_MACHINE : DELAY_NO_GAIN;
  uint64_t work = remaining == KPN_UNKNOWN ? UINT64_MAX : duration_of(remaining, site->round_ps);
  if (is(site, KPN_SITE_ASKS_ONCE)) /* only a run can correct a low estimate */
    return work >= (site->measured ? 2 * WORTHWHILE_NS : WORTHWHILE_NS / 16) ? NO_DELAY
                                                                             : DELAY_SHORT_ENTRY;
  if (remaining < 2 || (site->measured && work < worthwhile_ns(site, now)))
    return DELAY_SHORT_ENTRY;
  if (site->work_ns < site->brief_until && entry->sequential_ns < 2 * WORTHWHILE_NS)
    return site->was_refused ? DELAY_REFUSED : DELAY_BRIEF_RUNS;
  if (!can_afford_probe(site, remaining))
    return NO_DELAY;
  uint64_t trusted = remaining != KPN_UNKNOWN && work >= TRUSTED_NS ? work : 0;
  if (plus(site->work_ns, trusted) < first_thread_ns(site))
    return DELAY_FIRST_THREAD;
  return site->probed ? NO_DELAY : DELAY_PROBE;
}

/* A step cannot be cut short, so it never stakes many rounds on an estimate or an earlier entry. */
static kpn_word first_step(const struct site_record *site, kpn_word remaining) {
  if (!site->measured)
    return 1;
  uint64_t rounds = remaining == KPN_UNKNOWN ? ROUNDS_PER_PROBE : remaining;
  return as_fuel(min(count_in(FIRST_STEP_NS, site->round_ps), rounds / FIRST_STEP_SHARE));
}

/* Each step is sized at the rate of the one before. A new site's steps only double, because the
 * first rounds are often a border with nothing to do. */
static kpn_word next_step(const struct site_record *site, const struct entry_record *entry,
                          uint64_t now) {
  uint64_t wait = max(max(site->resume_at, entry->resume_at), now) - now;
  uint64_t rest_of_probe = probe_ns(site) - min(site->sample_ns, probe_ns(site));
  uint64_t ns = min(max(wait, rest_of_probe + FIRST_STEP_NS), LONGEST_STEP_NS);
  uint64_t rounds = count_in(ns, cost_of(now - entry->since, entry->granted));
  return as_fuel(min(rounds, times(entry->granted, site->work_ns < PROBE_NS ? 2 : 8)));
}

kpn_word kpn1_policy_ask(struct site_record *site, struct entry_record *entry, kpn_word remaining,
                         uint64_t now) {
  if (entry->phase == ENTRY_NEW)
    begin_entry(site, entry, now);
  else if (entry->phase == ENTRY_TIMED)
    observe_step(site, entry, now);
  else if (entry->phase == ENTRY_INVITED) /* a run would have changed the phase */
    note_refusal(site, entry, now);

  if (entry->redo || remaining == 0) {
    kpn_word rounds = remaining ? entry->redo : KPN_UNKNOWN;
    entry->delay = entry->refusals ? DELAY_REFUSED : remaining ? DELAY_UNDONE : DELAY_LEFT_OVER;
    entry->redo = 0;
    entry->phase = ENTRY_UNTIMED;
    return rounds;
  }
  bool is_on_trial =
      site->flags == KPN_SITE_ASKS_ONCE && kpn1_trials_ask(&site->trials, remaining, now);
  if (is_on_trial)
    entry->delay = now < site->trials.resume_at ? DELAY_NO_GAIN : DELAY_PROBE;
  else
    entry->delay = is(site, KPN_SITE_FORCED) ? NO_DELAY : delay_of(site, entry, remaining, now);
  if (entry->delay == NO_DELAY) {
    entry->phase = ENTRY_INVITED;
    entry->remaining = remaining;
    entry->since = now;
    return 0;
  }
  if (is(site, KPN_SITE_ASKS_ONCE))
    return KPN_UNKNOWN;
  kpn_word step =
      entry->phase == ENTRY_TIMED ? next_step(site, entry, now) : first_step(site, remaining);
  /* Stopping one round short of the end earns the ask that completes the measurement. */
  entry->granted = as_fuel(min(step, remaining - 1));
  entry->phase = ENTRY_TIMED;
  entry->since = now;
  return entry->granted;
}

bool kpn1_policy_needs_idle_core(const struct site_record *site) {
  return !is(site, KPN_SITE_FORCED) && (site->resume_at || !site->runs);
}

kpn_word kpn1_policy_defer(struct site_record *site, struct entry_record *entry, uint64_t now) {
  site->resume_at = now + DEFERRAL_NS;
  site->was_deferred = true;
  entry->phase = ENTRY_UNTIMED;
  return kpn1_policy_ask(site, entry, entry->remaining, now);
}

/* ---- In the network ---- */

static uint64_t expected_ns(const struct site_record *site, const struct entry_record *entry) {
  return duration_of(entry->remaining == KPN_UNKNOWN ? 1 : entry->remaining, site->round_ps);
}

uint64_t kpn1_policy_helpers(const struct site_record *site, const struct entry_record *entry,
                             uint64_t work_ns) {
  if (is(site, KPN_SITE_FORCED))
    return UINT64_MAX;
  uint64_t work = site->work_ns + work_ns;
  /* With a few long rounds, waiting for a measurement would waste one of them. */
  if (expected_ns(site, entry) >= TRUSTED_NS)
    work = plus(work, expected_ns(site, entry));
  return work < first_thread_ns(site) ? 0 : 1 + (work - THREADS_NS) / THREAD_NS;
}

void kpn1_policy_excuse_start(struct site_record *site) {
  site->lead_ns += THREADS_NS;
  site->overlap_ns += THREADS_NS;
}

static int64_t deposit(int64_t balance, int64_t ns, int64_t ceiling) {
  return balance + ns < ceiling ? balance + ns : ceiling;
}

void kpn1_policy_account(struct site_record *site, struct progress step) {
  /* Long rounds and long firings are credited in lumps, which must fit. */
  int64_t ceiling = SAVINGS_NS + 2 * max(round_ns(site), step.busy_ns);
  /* With more workers a probe costs more, and is less likely to change anything. */
  site->network_ns += step.wall_ns / (pairs_of(site) * pairs_of(site));
  site->network_rounds += step.rounds;
  int64_t overlap = (int64_t)step.busy_ns - (int64_t)(step.wall_ns + step.wall_ns / 8);
  site->overlap_ns = deposit(site->overlap_ns, overlap, ceiling);
  if (site->probed) {
    site->lead_ns = deposit(site->lead_ns, lead_of(site, step.rounds, step.wall_ns), ceiling);
    site->slump_ns = site->lead_ns < 0 ? site->slump_ns + step.wall_ns : 0;
    site->slump_rounds = site->lead_ns < 0 ? site->slump_rounds + step.rounds : 0;
  }
  if (site->overlap_ns >= SAVINGS_NS && (!site->probed || site->lead_ns >= SAVINGS_NS))
    site->strikes = 0;
}

static bool probe_is_due(const struct site_record *site) {
  return !is(site, KPN_SITE_ASKS_ONCE) &&
         site->network_ns >= (uint64_t)ROUTINE_PROBE_NS << 2 * site->trust &&
         site->network_rounds >= (uint64_t)ROUNDS_PER_PROBE << 2 * site->trust;
}

static bool has_lost_lead(const struct site_record *site, int64_t overdraft) {
  return site->lead_ns < -overdraft && site->slump_rounds >= ROUNDS_TO_CONFIRM;
}

bool kpn1_policy_continue(const struct site_record *site, const struct entry_record *entry,
                          uint64_t batch_ns) {
  /* Work in flight has not been credited yet. */
  int64_t overdraft = OVERDRAFT_NS + 3 * batch_ns;
  if (is(site, KPN_SITE_ASKS_ONCE)) /* there is no way back in */
    overdraft += expected_ns(site, entry) / 64;
  return site->overlap_ns >= -overdraft && !has_lost_lead(site, overdraft + 2 * round_ns(site)) &&
         !probe_is_due(site);
}

static void judge(struct site_record *site, uint64_t now) {
  if (site->overlap_ns < -OVERDRAFT_NS) {
    strike(site, now);
    want_probe(site);
  } else if (has_lost_lead(site, OVERDRAFT_NS)) {
    site->may_lose = true;
    want_probe(site);
  } else if (probe_is_due(site)) {
    site->trust += site->trust < MAX_TRUST;
    want_probe(site);
  }
}

void kpn1_policy_leave(struct site_record *site, struct entry_record *entry, struct outcome run) {
  site->trials.ran_ns += run.now - entry->since;
  *entry = (struct entry_record){.phase = ENTRY_UNTIMED};
  site->runs++;
  site->resume_at = 0;
  /* The sequential loop has to get as far as the exit that failed the batch. */
  if (run.end == RUN_FAILED)
    entry->redo = as_fuel(run.undone_rounds);
  if (is(site, KPN_SITE_FORCED))
    return;

  site->work_ns += run.busy_ns;
  bool is_brief = run.busy_ns < worthwhile_ns(site, run.now);
  site->brief_until = is_brief ? site->work_ns + BRIEF_SHARE * WORTHWHILE_NS : 0;
  site->was_refused = false;
  if (!is_brief)
    site->fuel = site->quiet_entries = 0;
  if (!site->probed && run.rounds) {
    site->round_ps = cost_of(run.busy_ns, run.rounds);
    site->measured = true;
  }
  if (run.caller != UNWATCHED)
    site->blocks = run.caller == BLOCKED;
  judge(site, run.now);

  /* The gate runs one round before it asks again, and a long one is a whole probe. */
  if (run.end == RUN_PAUSED)
    *entry = (struct entry_record){.phase = ENTRY_TIMED, .granted = 1, .since = run.now};
}
