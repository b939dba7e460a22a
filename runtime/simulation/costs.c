/* Measures `struct costs` on two real cores. Each is the median of many trials. The linker's --wrap
 * sends the real scheduler's lock here. */
#include "../tests/harness.h"

#include "../port.h"
#include "../sync.h"
#include <pthread.h>

enum { TRIALS = 201, LINES = 2048, ROUNDS = 100, FIRINGS = 20000 };

static int by_value(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *values, size_t count) {
  qsort(values, count, sizeof *values, by_value);
  return values[count / 2];
}

static _Alignas(CACHE_LINE) _Atomic unsigned turn;
static _Alignas(CACHE_LINE) volatile char lines[LINES][CACHE_LINE];
static struct event event;
static _Atomic uint64_t woken_at;

static void await_turn(unsigned parity) {
  while (turn % 2 != parity)
    port_relax();
}

static void *partner(void *unused) {
  for (int trial = 0; trial < TRIALS; trial++) {
    for (int round = 0; round < ROUNDS; round++)
      await_turn(1), turn++;
    await_turn(1);
    for (int line = 0; line < LINES; line++)
      lines[line][0] = trial;
    turn++;
    await_turn(1);
    while (event_count(&event) == (uint32_t)trial)
      kpn1_event_wait(&event, trial, (struct patience){.sleep_ns = PORT_FOREVER});
    woken_at = kpn1_port_now();
    turn++;
  }
  return unused;
}

static void *nothing(void *unused) { return unused; }

/* ---- The lock, under a network of short firings ---- */

static _Thread_local uint64_t asked_at;
static const void *last_holder;
static double sections[FIRINGS];
static size_t section_count;

void __real_kpn1_lock(struct lock *, enum role);
void __real_kpn1_unlock(struct lock *);

void __wrap_kpn1_lock(struct lock *lock, enum role role) {
  asked_at = kpn1_port_now();
  __real_kpn1_lock(lock, role);
}

void __wrap_kpn1_unlock(struct lock *lock) {
  if (last_holder != &asked_at && section_count < FIRINGS)
    sections[section_count++] = kpn1_port_now() - asked_at;
  last_holder = &asked_at;
  __real_kpn1_unlock(lock);
}

static void take_a_while(void) {
  for (uint64_t start = kpn1_port_now(); kpn1_port_now() - start < MICROSECONDS(5);)
    port_relax();
}

static double lock_cost(void) {
  const struct kpn_task tasks[] = {
      {digest_count, KPN_TASK_SERIAL, 0}, {digest_mix, 0, 0}, {digest_fold, KPN_TASK_SERIAL, 0}};
  const struct kpn_buffer buffers[] = {{KPN_BUFFER_PER_UNIT, 0, sizeof(uint64_t), NULL}};
  run_forced(&(struct kpn_network){.frame = &(struct digest){.each_firing = take_a_while},
                                   .limit = FIRINGS,
                                   .most_units = 1,
                                   TASKS(tasks),
                                   BUFFERS(buffers)});
  return median(sections, section_count);
}

int main(void) {
  static double line[TRIALS], stream[TRIALS], signal[TRIALS], wake[TRIALS], start[TRIALS];
  pthread_t thread;
  for (int trial = 0; trial < TRIALS; trial++) {
    uint64_t before = kpn1_port_now();
    CHECK(!pthread_create(&thread, NULL, nothing, NULL));
    start[trial] = kpn1_port_now() - before;
    pthread_join(thread, NULL);
  }
  CHECK(!pthread_create(&thread, NULL, partner, NULL));
  for (int trial = 0; trial < TRIALS; trial++) {
    uint64_t before = kpn1_port_now();
    for (int round = 0; round < ROUNDS; round++)
      turn++, await_turn(0);
    line[trial] = (kpn1_port_now() - before) / (2.0 * ROUNDS);
    turn++, await_turn(0);
    before = kpn1_port_now();
    for (int at = 0; at < LINES; at++)
      (void)lines[at][0];
    stream[trial] = (double)(kpn1_port_now() - before) / LINES;
    turn++;
    for (before = kpn1_port_now(); kpn1_port_now() - before < MICROSECONDS(300);)
      port_relax();
    before = kpn1_port_now();
    kpn1_event_signal(&event);
    signal[trial] = kpn1_port_now() - before;
    await_turn(0);
    wake[trial] = woken_at - before;
  }
  pthread_join(thread, NULL);
  printf("line=%.0f stream=%.1f lock=%.0f signal=%.0f wake=%.0f start=%.0f\n", median(line, TRIALS),
         median(stream, TRIALS), lock_cost(), median(signal, TRIALS), median(wake, TRIALS),
         median(start, TRIALS));
}
