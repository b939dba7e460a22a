/* Order, exits, buffers, errno and floating point. */
#include "harness.h"
#include <fenv.h>
#include <pthread.h>

enum { UNITS = 1500 };

static void every_length_gives_the_sequential_result(void) {
  static struct kpn_site site = {.flags = KPN_SITE_FORCED};
  for (uint64_t n = 1; n < 40; n++)
    CHECK(run_digest(&site, n, NULL) == n - 1);
  CHECK(run_digest(&site, 30000, NULL) == 29999);
}

static void unforced_sites_give_it_too(void) {
  static struct kpn_site sites[] = {
      {.iteration_ns = 1}, {.iteration_ns = 100000}, {.iteration_ns = 200}};
  for (size_t i = 0; i < COUNT(sites); i++)
    for (uint64_t n = 40000; n > 0; n /= 3)
      run_digest(&sites[i], n, NULL);
}

/* ---- A source that numbers the units, for the tests below. It uses buffer 0. ---- */

struct source {
  kpn_word next, exit_at;
};

#define NUMBERS {KPN_BUFFER_PER_UNIT, 0, sizeof(kpn_word), NULL}

static kpn_word number(void *frame, struct kpn_firing *firing) {
  struct source *source = frame;
  kpn_word *numbers = firing->views[0].base;
  for (kpn_word i = 0; i < firing->units; i++) {
    begin_units(firing, i + 1);
    numbers[i] = source->next++;
    if (source->next == source->exit_at)
      return 3;
  }
  return KPN_PAUSED;
}

static kpn_word number_of(const struct kpn_firing *firing, kpn_word unit) {
  return ((kpn_word *)firing->views[0].base)[unit];
}

/* ---- Exits, the calling thread, and the rule that tasks form a chain ---- */

struct chain {
  struct source source;
  pthread_t caller;
  uint64_t written[UNITS];
  kpn_word seen;
};

static kpn_word write_in_place(void *frame, struct kpn_firing *firing) {
  struct chain *chain = frame;
  for (kpn_word i = 0; i < firing->units_begun; i++)
    chain->written[number_of(firing, i)] = mix(number_of(firing, i));
  return KPN_PAUSED;
}

static kpn_word read_earlier_batches(void *frame, struct kpn_firing *firing) {
  struct chain *chain = frame;
  for (kpn_word n = number_of(firing, 0), back = 0; back <= n && back < 8; back++)
    CHECK(chain->written[n - back] == mix(n - back));
  return KPN_PAUSED;
}

static kpn_word see_in_order(void *frame, struct kpn_firing *firing) {
  struct chain *chain = frame;
  CHECK(pthread_equal(pthread_self(), chain->caller));
  for (kpn_word i = 0; i < firing->units_begun; i++)
    CHECK(number_of(firing, i) == chain->seen++);
  return KPN_PAUSED;
}

static void an_exit_ends_every_task_at_the_same_unit(void) {
  const struct kpn_task tasks[] = {{number, KPN_TASK_SERIAL, 0},
                                   {write_in_place, 0, 0},
                                   {read_earlier_batches, 0, 0},
                                   {see_in_order, KPN_TASK_CALLER, 0}};
  const struct kpn_buffer buffers[] = {NUMBERS};
  for (kpn_word exit_at = 1; exit_at < UNITS; exit_at += 1 + exit_at / 4) {
    struct chain chain = {.source.exit_at = exit_at, .caller = pthread_self()};
    struct kpn_network network = {
        .frame = &chain, .limit = KPN_UNKNOWN, TASKS(tasks), BUFFERS(buffers)};
    CHECK(run_forced(&network) == 3);
    CHECK(chain.source.next == exit_at && chain.seen == exit_at && network.pending == 0);
  }
}

static void impossible_runs_are_declined(void) {
  const struct kpn_task tasks[] = {{number, KPN_TASK_SERIAL, 0}};
  const kpn_word flags[] = {0, KPN_BUFFER_PER_UNIT, KPN_BUFFER_PER_UNIT | KPN_BUFFER_COPY_IN,
                            KPN_BUFFER_STATE | KPN_BUFFER_SAVED,
                            KPN_BUFFER_STATE | KPN_BUFFER_RELOCATED};
  const kpn_word sizes[] = {129 << 20, UINTPTR_MAX / 2 + 1, UINTPTR_MAX - 40, UINTPTR_MAX};
  struct source source = {0};
  struct kpn_buffer buffers[2] = {NUMBERS};
  struct kpn_network network = {.frame = &source, .limit = 0, TASKS(tasks), BUFFERS(buffers)};
  CHECK(run_forced(&network) == KPN_PAUSED && source.next == 0);
  network.limit = 10;
  for (size_t i = 0; i < COUNT(flags) * COUNT(sizes); i++) {
    buffers[1] = (struct kpn_buffer){flags[i % COUNT(flags)], 0, sizes[i / COUNT(flags)], NULL};
    CHECK(run_forced(&network) == KPN_PAUSED && source.next == 0);
  }
  buffers[1] = (struct kpn_buffer){KPN_BUFFER_PER_UNIT, 0, 120 << 20, NULL};
  CHECK(run_forced(&network) == KPN_PAUSED && source.next == 10);
}

/* ---- The capacities that the compiler's model gives ---- */

struct flight {
  struct source source;
  _Atomic kpn_word batches; /* between the first task and the last */
  kpn_word most_batches, seen;
};

static kpn_word take_off(void *frame, struct kpn_firing *firing) {
  struct flight *flight = frame;
  kpn_word batches = ++flight->batches;
  flight->most_batches = batches > flight->most_batches ? batches : flight->most_batches;
  return number(frame, firing);
}

static kpn_word cruise(void *frame, struct kpn_firing *firing) {
  (void)frame, (void)firing;
  return KPN_PAUSED;
}

static kpn_word land(void *frame, struct kpn_firing *firing) {
  struct flight *flight = frame;
  for (kpn_word i = 0; i < firing->units; i++)
    CHECK(number_of(firing, i) == flight->seen++);
  flight->batches--;
  return KPN_PAUSED;
}

enum { LONG_CHAIN = 40, UNIT_BYTES = 1 << 20 };

/* Returns the most batches in flight, or 0 if the run was declined. The caller fires the first task
 * whenever there is space, so it fills the window if it is alone. */
static kpn_word fly(kpn_word least_slots, kpn_word most_bytes) {
  struct kpn_task tasks[LONG_CHAIN] = {{take_off, KPN_TASK_CALLER, 0}};
  for (size_t i = 1; i < LONG_CHAIN; i++)
    tasks[i] = (struct kpn_task){i + 1 < LONG_CHAIN ? cruise : land, KPN_TASK_SERIAL, 0};
  const struct kpn_buffer buffers[] = {NUMBERS, {KPN_BUFFER_PER_UNIT, 0, UNIT_BYTES, NULL}};
  struct kpn_site site = {
      .flags = KPN_SITE_FORCED, .least_slots = least_slots, .most_bytes = most_bytes};
  struct kpn_gate gate = {0};
  struct flight flight = {0};
  struct kpn_network network = {.site = &site,
                                .gate = &gate,
                                .frame = &flight,
                                .limit = UNITS,
                                TASKS(tasks),
                                BUFFERS(buffers)};
  CHECK(kpn1_ask(&site, &gate, UNITS) == 0 && kpn1_run(&network) == KPN_PAUSED);
  CHECK(flight.seen == (flight.most_batches ? UNITS : 0));
  return flight.most_batches;
}

static void the_site_sets_the_floor_and_the_ceiling(void) {
  for (kpn_word slots = 0; slots < 4; slots++) {
    kpn_word most = fly(LONG_CHAIN, slots * UNIT_BYTES + UNIT_BYTES / 2);
    CHECK(most <= slots && (most > 0) == (slots > 0) && (workers() > 1 || most == slots));
  }
  if (workers() == 1)
    CHECK(fly(0, 0) == 4 && fly(35, 0) == 35 && fly(1000, 0) == LONG_CHAIN + 1);
}

/* ---- Copying in and out ---- */

enum { SCRATCH = 100, STRIDE = 128, LAST_USER = 990 };

struct copies {
  struct source source;
  char before[3], scratch[SCRATCH], table[40];
};

static kpn_word use_scratch(void *frame, struct kpn_firing *firing) {
  struct copies *copies = frame;
  CHECK(((uintptr_t)firing->views[1].base - (uintptr_t)copies->scratch) % 64 == 0);
  CHECK(firing->views[1].last == NULL);
  CHECK(memcmp(firing->views[2].base, copies->table, sizeof copies->table) == 0);
  for (kpn_word i = 0; i < firing->units; i++) {
    char *scratch = (char *)firing->views[1].base + i * STRIDE;
    kpn_word n = number_of(firing, i);
    CHECK(scratch[0] == copies->before[0] && scratch[SCRATCH - 1] == copies->before[0]);
    if (n % 10 == 0 && n <= LAST_USER) {
      memset(scratch + 1, n / 10, SCRATCH - 2);
      firing->views[1].last = scratch;
    }
  }
  return KPN_PAUSED;
}

static void copies_come_from_the_origin_and_the_last_goes_back(void) {
  const struct kpn_task tasks[] = {{number, KPN_TASK_SERIAL, 0}, {use_scratch, 0, 0}};
  for (char border = 1; border < 4; border++) {
    struct copies copies = {.before = {border}};
    memset(copies.scratch, border, SCRATCH);
    memset(copies.table, border + 10, sizeof copies.table);
    const struct kpn_buffer buffers[] = {
        NUMBERS,
        {KPN_BUFFER_PER_UNIT | KPN_BUFFER_COPY_IN | KPN_BUFFER_COPY_OUT, 1, SCRATCH,
         copies.scratch},
        {KPN_BUFFER_COPY_IN, 1, sizeof copies.table, copies.table},
        {KPN_BUFFER_PER_UNIT | KPN_BUFFER_COPY_IN, 1, 0, NULL},
        {KPN_BUFFER_PER_UNIT, 1, 50000, NULL}};
    struct kpn_network network = {
        .frame = &copies, .limit = 20 * UNITS, TASKS(tasks), BUFFERS(buffers)};
    CHECK(run_forced(&network) == KPN_PAUSED);
    CHECK(copies.scratch[0] == border && copies.scratch[1] == LAST_USER / 10);
    CHECK(copies.scratch[SCRATCH - 1] == border && copies.table[0] == border + 10);
  }
}

/* ---- Failures with no journal ---- */

struct search {
  struct source source;
  kpn_word fail_every, fail_after;
  kpn_word latest[2][8]; /* the last unit, and the last multiple of 16 */
};

static kpn_word note_latest(void *frame, struct kpn_firing *firing) {
  for (kpn_word i = 0; i < firing->units; i++) {
    kpn_word n = number_of(firing, i);
    kpn_word *each = firing->views[2].last = (char *)firing->views[2].base + i * 64;
    *each = n;
    if (n % 16 == 0)
      *(kpn_word *)(firing->views[3].last = firing->views[3].base) = n;
  }
  (void)frame;
  return KPN_PAUSED;
}

static kpn_word fail_now_and_then(void *frame, struct kpn_firing *firing) {
  struct search *search = frame;
  for (kpn_word i = 0; i < firing->units; i++)
    if (number_of(firing, i) % search->fail_every == search->fail_after)
      return KPN_FAILED;
  return KPN_PAUSED;
}

/* The loop goes on after each failure, and must not enter the network again before it. */
static void run_search(struct kpn_site *site, struct search search, kpn_word units) {
  const struct kpn_task tasks[] = {
      {number, KPN_TASK_SERIAL, 0}, {note_latest, 0, 0}, {fail_now_and_then, KPN_TASK_MAY_FAIL, 0}};
  const struct kpn_buffer buffers[] = {
      NUMBERS,
      {KPN_BUFFER_STATE | KPN_BUFFER_SAVED, 0, sizeof search.source, &search.source},
      {KPN_BUFFER_PER_UNIT | KPN_BUFFER_COPY_OUT, 1, sizeof(kpn_word), search.latest[0]},
      {KPN_BUFFER_COPY_OUT, 1, sizeof(kpn_word), search.latest[1]}};
  struct kpn_gate gate;
  gate.state[0] = 0;
  kpn_word *next = &search.source.next, failure = 0;
  for (kpn_word fuel = 0; *next < units; fuel--) {
    if (fuel == 0 && (fuel = kpn1_ask(site, &gate, units - *next)) == 0) {
      CHECK(*next >= failure);
      failure =
          *next + 1 +
          (search.fail_after + search.fail_every - *next % search.fail_every) % search.fail_every;
      struct kpn_network network = {.site = site,
                                    .gate = &gate,
                                    .frame = &search,
                                    .limit = units - *next - 1,
                                    TASKS(tasks),
                                    BUFFERS(buffers)};
      CHECK(kpn1_run(&network) == KPN_PAUSED && network.pending == 0 && *next < failure);
      kpn_word last = *next ? *next - 1 : 0;
      CHECK(search.latest[0][0] == last && search.latest[1][0] == last - last % 16);
      if (!(site->flags & KPN_SITE_FORCED)) /* the policy may pause before the failure */
        failure = 0;
      fuel = 1;
    }
    search.latest[0][0] = *next;
    search.latest[1][0] = *next - *next % 16;
    ++*next;
  }
}

static void failures_keep_committed_copies_and_are_passed(void) {
  static struct kpn_site forced = {.flags = KPN_SITE_FORCED}, unforced = {.iteration_ns = 50000};
  for (kpn_word every = 1; every < 20000; every += 1 + every / 2) {
    struct search search = {.fail_every = every, .fail_after = every - 1};
    kpn_word units = 40 * every < 50000 ? 40 * every : 50000;
    run_search(&forced, search, units);
    run_search(&unforced, search, units);
  }
}

/* ---- State that moves, and state that is saved ---- */

struct shared_bytes {
  struct source source;
  unsigned char bytes[21]; /* even ones are task 1's, through its view; odd ones are task 2's */
  kpn_word total;
};

static kpn_word update_moved_state(void *frame, struct kpn_firing *firing) {
  struct shared_bytes *shared = frame;
  unsigned char *bytes = firing->views[1].base;
  CHECK(bytes != shared->bytes && ((uintptr_t)bytes - (uintptr_t)shared->bytes) % 64 == 0);
  for (size_t i = 0; i < sizeof shared->bytes; i += 2)
    bytes[i] += firing->units;
  CHECK(firing->views[2].base == &shared->total);
  shared->total += firing->units;
  return KPN_PAUSED;
}

static kpn_word update_neighbours(void *frame, struct kpn_firing *firing) {
  struct shared_bytes *shared = frame;
  for (size_t i = 1; i < sizeof shared->bytes; i += 2)
    shared->bytes[i] += 2 * firing->units;
  CHECK(*(kpn_word *)firing->views[2].base == number_of(firing, 0));
  return KPN_PAUSED;
}

static void only_changed_state_is_written_back(void) {
  const struct kpn_task tasks[] = {{number, KPN_TASK_SERIAL, 0},
                                   {update_moved_state, KPN_TASK_SERIAL, 0},
                                   {update_neighbours, KPN_TASK_SERIAL, 0}};
  struct shared_bytes shared = {0};
  memset(shared.bytes, 5, sizeof shared.bytes);
  const struct kpn_buffer buffers[] = {
      NUMBERS,
      {KPN_BUFFER_STATE | KPN_BUFFER_RELOCATED, 1, sizeof shared.bytes, shared.bytes},
      {KPN_BUFFER_STATE | KPN_BUFFER_SAVED, 1, sizeof shared.total, &shared.total}};
  struct kpn_network network = {.frame = &shared, .limit = 100, TASKS(tasks), BUFFERS(buffers)};
  CHECK(run_forced(&network) == KPN_PAUSED && shared.total == 100);
  for (size_t i = 0; i < sizeof shared.bytes; i++)
    CHECK(shared.bytes[i] == (i % 2 ? 205 : 105));
}

/* ---- errno and the floating-point environment ---- */

struct effects {
  struct source source;
  kpn_word early_until, late_until; /* tasks 1 and 2 set errno in the units before these */
  kpn_word overflow_at, fail_at;
};

static void set_errno(struct kpn_firing *firing, kpn_word until, kpn_word position, int value) {
  CHECK(errno == KPN_ERRNO_UNSET);
  for (kpn_word i = 0; i < firing->units && number_of(firing, i) < until; i++) {
    errno = value;
    kpn1_note_errno(firing, (kpn_word[]){i, position}, 2);
    CHECK(errno == KPN_ERRNO_UNSET);
  }
}

static kpn_word first_effects(void *frame, struct kpn_firing *firing) {
  struct effects *effects = frame;
  CHECK(fegetround() == FE_UPWARD);
  set_errno(firing, effects->early_until, 1, EDOM); /* later in the unit than task 2's */
  for (kpn_word i = 0; i < firing->units; i++) {
    volatile long double zero = 0, result;
    volatile float huge = 1e38f;
    if (number_of(firing, i) == effects->overflow_at)
      result = 1 / zero, huge *= huge, (void)result;
    mix(i);
  }
  return KPN_PAUSED;
}

static kpn_word second_effects(void *frame, struct kpn_firing *firing) {
  struct effects *effects = frame;
  set_errno(firing, effects->late_until, 0, ERANGE);
  bool fails = number_of(firing, 0) + firing->units > effects->fail_at;
  return fails ? KPN_FAILED : KPN_PAUSED;
}

static int errno_after(struct effects effects) {
  const struct kpn_task tasks[] = {{number, KPN_TASK_SERIAL, 0},
                                   {first_effects, KPN_TASK_SETS_ERRNO, 0},
                                   {second_effects, KPN_TASK_SETS_ERRNO | KPN_TASK_MAY_FAIL, 0}};
  const struct kpn_buffer buffers[] = {NUMBERS};
  struct kpn_network network = {.frame = &effects, .limit = UNITS, TASKS(tasks), BUFFERS(buffers)};
  feclearexcept(FE_ALL_EXCEPT);
  feraiseexcept(FE_UNDERFLOW);
  fesetround(FE_UPWARD);
  errno = EPERM;
  CHECK(run_forced(&network) == KPN_PAUSED);
  CHECK(fegetround() == FE_UPWARD && fetestexcept(FE_UNDERFLOW));
  fesetround(FE_TONEAREST);
  return errno;
}

static void errno_and_flags_follow_program_order(void) {
  const int raised = FE_OVERFLOW | FE_DIVBYZERO;
  CHECK(errno_after((struct effects){.overflow_at = 700, .fail_at = UNITS}) == EPERM);
  CHECK(fetestexcept(raised) == raised);
  for (kpn_word n = 1; n < 30; n++) {
    CHECK(errno_after((struct effects){{0}, n, n, UNITS, UNITS}) == EDOM);
    CHECK(errno_after((struct effects){{0}, n, n + 1, UNITS, UNITS}) == ERANGE);
    CHECK(!fetestexcept(raised));
    CHECK(errno_after((struct effects){.overflow_at = n, .fail_at = n}) == EPERM);
    CHECK(!fetestexcept(raised));
  }
  CHECK(errno_after((struct effects){{0}, UNITS, UNITS, UNITS, 0}) == EPERM);
}

static void trapping_arithmetic_stays_sequential(void) {
  static struct kpn_site site = {.flags = KPN_SITE_FORCED};
  feclearexcept(FE_ALL_EXCEPT);
  if (feenableexcept(FE_DIVBYZERO) != -1)
    CHECK(run_digest(&site, 100, NULL) == 0);
  fedisableexcept(FE_DIVBYZERO);
}

int main(void) {
  every_length_gives_the_sequential_result();
  unforced_sites_give_it_too();
  an_exit_ends_every_task_at_the_same_unit();
  impossible_runs_are_declined();
  the_site_sets_the_floor_and_the_ceiling();
  copies_come_from_the_origin_and_the_last_goes_back();
  failures_keep_committed_copies_and_are_passed();
  only_changed_state_is_written_back();
  errno_and_flags_follow_program_order();
  trapping_arithmetic_stays_sequential();
}
