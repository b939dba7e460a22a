/* The policy and the batch sizes, against a simulated clock. */
#include "harness.h"

#include "../batching.h"
#include "../policy.h"

struct world {
  struct site_record site;
  uint64_t (*round_ns)(uint64_t round); /* or else: */
  uint64_t fixed_round_ns;
  unsigned speed, overlap; /* of the network, in percent; an overlap of 0 means 195 */
  bool guard_fails, length_unknown, saturated;

  uint64_t now, sequential_ns; /* what the loop took, and would have taken */
  uint64_t asks, invitations, first_invitation_at, sequential_rounds;
};

static struct world world_of(kpn_word flags, uint64_t round_ns, unsigned speed) {
  return (struct world){.site = {.flags = flags, .round_ps = round_ns * 1000},
                        .fixed_round_ns = round_ns,
                        .speed = speed};
}

static uint64_t work(struct world *world, uint64_t round) {
  uint64_t ns = world->round_ns ? world->round_ns(round) : world->fixed_round_ns;
  world->sequential_ns += ns;
  return ns;
}

static void simulate_run(struct world *world, struct entry_record *entry, uint64_t *round,
                         uint64_t rounds) {
  const uint64_t setup_ns = MICROSECONDS(10);
  struct outcome outcome = {.end = RUN_LIMIT};
  kpn1_policy_account(&world->site, (struct progress){.wall_ns = setup_ns});
  world->now += setup_ns;
  while (*round < rounds && outcome.end == RUN_LIMIT) {
    struct progress batch = {0};
    uint64_t ns = 0;
    for (; *round < rounds && ns < MICROSECONDS(150) * world->speed / 195; batch.rounds++)
      ns += work(world, (*round)++);
    batch.wall_ns = ns * 100 / world->speed;
    batch.busy_ns = batch.wall_ns * (world->overlap ? world->overlap : 195) / 100;
    world->now += batch.wall_ns;
    outcome.busy_ns += batch.busy_ns;
    outcome.rounds += batch.rounds;
    kpn1_policy_account(&world->site, batch);
    if (!(world->site.flags & KPN_SITE_FORCED) &&
        !kpn1_policy_continue(&world->site, entry, batch.busy_ns))
      outcome.end = RUN_PAUSED;
  }
  outcome.now = world->now;
  kpn1_policy_leave(&world->site, entry, outcome);
}

/* One entry to the loop, through the gate that abi.h describes. */
static void enter(struct world *world, uint64_t rounds) {
  struct entry_record entry = {.phase = ENTRY_NEW};
  bool once = world->site.flags & KPN_SITE_ASKS_ONCE;
  kpn_word fuel = !once ? world->site.fuel : rounds > world->site.fuel ? 0 : KPN_UNKNOWN;
  for (uint64_t round = 0; round < rounds; fuel--) {
    if (fuel == 0) {
      world->asks++;
      world->now += 60;
      fuel = kpn1_policy_ask(&world->site, &entry,
                             world->length_unknown ? KPN_UNKNOWN : rounds - round, world->now);
      if (fuel == 0 && world->saturated && kpn1_policy_needs_idle_core(&world->site))
        fuel = kpn1_policy_defer(&world->site, &entry, world->now);
      if (fuel == 0 && world->invitations++ == 0)
        world->first_invitation_at = world->now;
      if (fuel == 0 && !world->guard_fails)
        simulate_run(world, &entry, &round, rounds);
      fuel = once ? KPN_UNKNOWN : fuel ? fuel : 1;
    }
    if (round < rounds) {
      world->now += work(world, round++);
      world->sequential_rounds++;
    }
  }
}

/* In percent. */
static uint64_t speed_up(struct world *world, uint64_t entries, uint64_t rounds) {
  while (entries--)
    enter(world, rounds);
  return world->sequential_ns * 100 / world->now;
}

static void a_winner_loses_little_to_probes(void) {
  const uint64_t estimates[] = {10, 1000, 100000};
  for (size_t i = 0; i < 2 * COUNT(estimates); i++) {
    struct world world = world_of(0, 1000, 195);
    world.site.round_ps = estimates[i / 2] * 1000;
    world.length_unknown = i % 2;
    CHECK(speed_up(&world, 1, 500000) >= 193);
  }
}

static void the_first_millisecond_is_sequential(void) {
  struct world world = world_of(0, 100, 195);
  enter(&world, 9000);
  CHECK(world.invitations == 0);
  enter(&world, 9000);
  CHECK(world.invitations == 1 && world.first_invitation_at >= MILLISECONDS(1));
}

static void the_first_thread_waits_for_twice_its_tax(void) {
  struct world world = world_of(0, 1000, 195);
  world.site.tax_ns = MILLISECONDS(100);
  enter(&world, 90000);
  CHECK(world.invitations == 0);
  enter(&world, 200000);
  CHECK(world.invitations > 0);
}

static void a_network_waits_for_an_idle_core(void) {
  struct world world = world_of(0, 1000, 50);
  world.overlap = 100;
  world.saturated = true;
  enter(&world, 500000);
  CHECK(world.invitations == 0);
  world.saturated = false;
  world.speed = world.overlap = 195;
  world.now = world.sequential_ns = world.site.resume_at;
  CHECK(speed_up(&world, 1, 20000000) >= 185);
}

static void a_loser_backs_off(void) {
  const unsigned speeds[] = {5, 50, 90};
  for (size_t i = 0; i < 2 * COUNT(speeds); i++) {
    struct world world = world_of(0, 1000, speeds[i / 2]);
    world.overlap = i % 2 ? 100 : 195;
    CHECK(speed_up(&world, 1, 500000) >= 96);
    world.speed = world.overlap = 195;
    world.now = world.sequential_ns = world.site.resume_at;
    CHECK(speed_up(&world, 1, 5000000) >= 170);
  }
}

static void a_loop_that_asks_once_is_tried_without_its_network(void) {
  const unsigned speeds[] = {50, 90};
  for (size_t i = 0; i < COUNT(speeds); i++) {
    struct world world = world_of(KPN_SITE_ASKS_ONCE, 1000, speeds[i]);
    CHECK(speed_up(&world, 3000, 1000) >= 96);
    world.speed = 195;
    world.now = world.sequential_ns = world.site.trials.resume_at;
    uint64_t resumed_at = world.now;
    speed_up(&world, 10000, 1000);
    CHECK((world.sequential_ns - resumed_at) * 100 / (world.now - resumed_at) >= 185);
  }
}

static void a_loop_that_waits_needs_a_clear_gain(void) {
  struct world world = world_of(0, 10000, 106);
  world.site.blocks = true;
  enter(&world, 200000);
  CHECK(world.sequential_rounds >= 160000);
}

static void many_workers_are_seldom_left_idle_for_a_probe(void) {
  struct world world = world_of(0, MILLISECONDS(1), 6000);
  world.site.workers = 64;
  world.overlap = 6200;
  CHECK(speed_up(&world, 1, 3000) >= 5800);
}

static uint64_t sky_then_ground(uint64_t round) { return round < 50000 ? 100 : 5000; }
static uint64_t rows_with_a_sphere(uint64_t round) { return round % 1000 < 700 ? 300 : 8000; }

static void dearer_rounds_are_not_a_loss(void) {
  struct world world = world_of(0, 1000, 195);
  world.round_ns = sky_then_ground;
  CHECK(speed_up(&world, 1, 150000) >= 191);
  world = world_of(0, 1000, 195);
  world.round_ns = rows_with_a_sphere;
  CHECK(speed_up(&world, 1, 200000) >= 185);
}

static void a_few_long_rounds_skip_the_probe(void) {
  const kpn_word flags[] = {0, KPN_SITE_ASKS_ONCE};
  for (size_t i = 0; i < COUNT(flags); i++) {
    struct world world = world_of(flags[i], MILLISECONDS(20), 195);
    world.site.round_ps /= 100;
    CHECK(speed_up(&world, 1, 12) >= 194 && world.asks == 1);
  }
}

static void long_rounds_lose_few_whatever_the_estimate(void) {
  for (uint64_t estimate = 1; estimate < MILLISECONDS(1000); estimate *= 10) {
    for (uint64_t rounds = 6; rounds <= 300; rounds += rounds / 2) {
      for (int variant = 0; variant < 4; variant++) {
        struct world world = world_of(0, MILLISECONDS(variant / 2 ? 200 : 1), 195);
        world.site.round_ps = estimate * 1000;
        world.length_unknown = variant % 2;
        enter(&world, rounds);
        CHECK(world.sequential_rounds <= 1 + rounds / 128);
      }
    }
  }
}

static uint64_t border_then_rows(uint64_t round) { return round < 2 ? 50 : MILLISECONDS(5); }
static uint64_t triangle(uint64_t round) { return MILLISECONDS(1 + round); }
static uint64_t scattered(uint64_t round) { return MILLISECONDS(1 + mix(round) % 200); }
static uint64_t mostly_cheap(uint64_t round) { return MILLISECONDS(round % 5 == 4 ? 200 : 1); }

static void uneven_long_rounds_lose_few(void) {
  uint64_t (*const costs[])(uint64_t) = {border_then_rows, triangle, scattered, mostly_cheap};
  for (size_t i = 0; i < COUNT(costs); i++) {
    struct world world = world_of(0, 100, 195);
    world.round_ns = costs[i];
    CHECK(speed_up(&world, 1, 300) >= 185);
  }
}

static void a_small_entry_does_not_hide_a_large_one(void) {
  for (int unknown = 0; unknown < 2; unknown++) {
    struct world world = world_of(0, 50, 195);
    world.length_unknown = unknown;
    enter(&world, 100);
    world.fixed_round_ns = MILLISECONDS(10);
    CHECK(speed_up(&world, 1, 100) >= 185);
  }
}

static void a_loser_with_long_rounds_backs_off_too(void) {
  struct world world = world_of(0, MILLISECONDS(10), 70);
  CHECK(speed_up(&world, 1, 3000) >= 96);
}

static void entries_that_are_never_timed_stop_asking(void) {
  struct world world = world_of(KPN_SITE_ASKS_ONCE, 100, 195);
  world.site.round_ps *= 100;
  world.guard_fails = true;
  CHECK(speed_up(&world, 100000, 20) >= 99 && world.asks < 200);
}

static void short_entries_stop_asking(void) {
  for (int variant = 0; variant < 4; variant++) {
    struct world world = world_of(variant == 3 ? KPN_SITE_ASKS_ONCE : 0, 30, 195);
    world.length_unknown = variant == 1;
    if (variant == 2)
      enter(&world, 200000);
    speed_up(&world, 100000, 5);
    CHECK(world.asks < 200);
    world.now = world.sequential_ns = 0;
    CHECK(speed_up(&world, 1, 3000000) >= 185);
  }
}

static void middling_entries_gain_and_small_ones_do_not_lose(void) {
  for (int unknown = 0; unknown < 2; unknown++) {
    for (uint64_t rounds = 5; rounds <= 3000; rounds += rounds / 2) {
      struct world world = world_of(0, 100, 195);
      world.length_unknown = unknown;
      CHECK(speed_up(&world, 3000, rounds) >= (rounds < 2500 ? 98 : 170));
    }
  }
}

/* Entries of 40 microseconds pay only if the next one follows soon. */
static void a_sweep_is_run_and_a_rare_entry_is_not(void) {
  struct world sweep = world_of(0, 100, 195), rare = sweep;
  CHECK(speed_up(&sweep, 3000, 400) >= 120);
  for (int entry = 0; entry < 3000; entry++) {
    enter(&rare, 400);
    rare.now += MILLISECONDS(10);
  }
  CHECK(rare.invitations == 0);
}

static void a_failed_guard_is_retried_ever_less_often(void) {
  for (int forced = 0; forced < 2; forced++) {
    struct world world = world_of(forced ? KPN_SITE_FORCED : 0, 1000, 195);
    world.guard_fails = true;
    CHECK(speed_up(&world, 1, 200000) >= 99 && world.invitations < 30);
    world.guard_fails = false;
    world.sequential_ns = world.now;
    uint64_t start = world.now;
    enter(&world, 200000);
    CHECK((world.now - start) * 175 < (world.sequential_ns - start) * 100);
  }
}

static void a_failed_batch_is_left_to_the_sequential_loop(void) {
  struct site_record site = {.flags = KPN_SITE_FORCED};
  struct entry_record entry = {0};
  CHECK(kpn1_policy_ask(&site, &entry, KPN_UNKNOWN, 0) == 0);
  kpn1_policy_leave(&site, &entry, (struct outcome){.end = RUN_FAILED, .undone_rounds = 40});
  CHECK(kpn1_policy_ask(&site, &entry, KPN_UNKNOWN, 0) == 40);
  CHECK(kpn1_policy_ask(&site, &entry, KPN_UNKNOWN, 0) == 0);
}

/* Of the 40th batch, with units of 100 ns. */
static uint64_t settled_size(struct batching batching) {
  batching.workers = 2;
  batching.capacity = MAX_BATCH_UNITS;
  batching.limit = UINT64_MAX;
  for (int i = 0; i < 40; i++) {
    kpn_word units = kpn1_batching_next(&batching);
    kpn1_batching_observe(&batching, units, units * 100);
  }
  return batching.previous;
}

static bool near(uint64_t value, uint64_t target) {
  return value * 20 >= target * 19 && value * 20 <= target * 21;
}

static void batches_adapt(void) {
  CHECK(near(settled_size((struct batching){0}), 1500));
  CHECK(near(settled_size((struct batching){.unit_ps = 1000000000}), 1500));
  CHECK(near(settled_size((struct batching){.saved_bytes = 1 << 20}), 42000));
  CHECK(near(settled_size((struct batching){.touched_bytes = 256}), 1024));
  CHECK(near(settled_size((struct batching){.touched_bytes = 1 << 20}), 400));

  struct batching batching = {.workers = 2, .capacity = 900, .limit = 20000, .unit_ps = 100000};
  while (batching.issued < batching.limit)
    CHECK(kpn1_batching_next(&batching) <= 900);
  CHECK(batching.issued == 20000 && batching.previous <= 120 && batching.batches < 50);
}

static void each_worker_starts_with_a_chunk(void) {
  struct batching batching = {.workers = 2, .capacity = 20000, .limit = 20000, .unit_ps = 100000};
  batching.chunking.share = WHOLE_SHARE * 3 / 4;
  CHECK(kpn1_batching_next(&batching) == 7500);
  CHECK(kpn1_batching_next(&batching) == 7500);
  CHECK(kpn1_batching_next(&batching) < 1000);

  /* The first outlasts its worker's share of the 2 ms. */
  kpn1_batching_observe_chunk(&batching, MICROSECONDS(1400), MICROSECONDS(1400));
  CHECK(kpn1_batching_next_chunking(&batching, MILLISECONDS(2), 0).share < batching.chunking.share);
  CHECK(kpn1_batching_next_chunking(&batching, MILLISECONDS(2), MILLISECONDS(1)).share == 0);
}

int main(void) {
  a_winner_loses_little_to_probes();
  the_first_millisecond_is_sequential();
  the_first_thread_waits_for_twice_its_tax();
  a_loser_backs_off();
  a_loop_that_asks_once_is_tried_without_its_network();
  a_loop_that_waits_needs_a_clear_gain();
  many_workers_are_seldom_left_idle_for_a_probe();
  a_network_waits_for_an_idle_core();
  dearer_rounds_are_not_a_loss();
  a_few_long_rounds_skip_the_probe();
  long_rounds_lose_few_whatever_the_estimate();
  uneven_long_rounds_lose_few();
  a_small_entry_does_not_hide_a_large_one();
  a_loser_with_long_rounds_backs_off_too();
  entries_that_are_never_timed_stop_asking();
  short_entries_stop_asking();
  middling_entries_gain_and_small_ones_do_not_lose();
  a_sweep_is_run_and_a_rare_entry_is_not();
  a_failed_guard_is_retried_ever_less_often();
  a_failed_batch_is_left_to_the_sequential_loop();
  batches_adapt();
  each_worker_starts_with_a_chunk();
}
