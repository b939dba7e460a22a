/* Whole runs of the static runtime on two cores, with one unit in each batch. */
#include "../../static/run.h"
#include <model.h>

/* The counters wrap round in the second or third step. */
#undef FIRST_POSITION
#define FIRST_POSITION ((uint32_t)-4)

#include "../../core/copies.c"
#include "../../core/payload.c"
#include "../../static/failures.c"
#include "../../static/run.c"
#include "../../static/schedule.c"
#include "../../static/slots.c"
#include "../../static/wavefront.c"

/* ---- A port whose cores spin, so that no wake-up orders anything ---- */

static void *work_as_core_1(void *run) {
  kpn1_static_work(run, 1);
  return 0;
}

bool kpn_port_run(unsigned cores, void (*job)(void *, unsigned), void *run) {
  EXPECT(cores == 2 && job == kpn1_static_work);
  unsigned other = model_spawn(work_as_core_1, run);
  job(run, 0);
  model_join(other);
  return true;
}

bool kpn_port_wait(unsigned core) {
  (void)core;
  model_spin(2); /* `await` loads its counter and `over` */
  return true;
}

void kpn_port_wake(void) {}
bool kpn_port_enter(unsigned cores) { return cores == 2; }
void kpn_port_leave(void) {}
int *kpn_port_errno(void) { return model_errno(); }
uintptr_t kpn_port_swap_fp_flags(uintptr_t flags) { return flags & 0; }

/* ---- Networks ---- */

_Alignas(64) char kpn1_static_arena[4096];

enum { WINDOW = 2, MOST_TASKS = 4, MOST_BATCHES = 4, WIDTH = 2 };
enum { DATA, COUNT, BUFFERS };

struct stage {
  struct kpn_task task;
  kpn_word lag;
  kpn_word cores[2]; /* of the even batches, and of the odd */
};

static kpn_word produced, consumed, first_to_fail, in_place[MOST_BATCHES], row[WIDTH];

/* DATA holds `data_batches`, and the last task releases them. */
static void run_sized(const struct stage *stages, kpn_word task_count, kpn_word batches,
                      kpn_word data_batches) {
  static union {
    struct kpn_site site;
    kpn_word words[256];
  } tables;
  static struct kpn_task tasks[MOST_TASKS];
  static struct kpn_gate gate;
  static const struct kpn_buffer buffers[BUFFERS] = {
      [DATA] = {KPN_BUFFER_PER_UNIT, 0, sizeof(kpn_word), 0},
      [COUNT] = {KPN_BUFFER_STATE | KPN_BUFFER_SAVED, 0, sizeof produced, &produced},
  };
  struct kpn_mapping *mapping = (struct kpn_mapping *)(&tables.site + 1);
  mapping->cores = 2;
  mapping->window = mapping->slots = WINDOW;
  mapping->batch_units = 1;
  mapping->arena_bytes = sizeof kpn1_static_arena;
  kpn_word *words = (kpn_word *)mapping->tasks,
           patterns = (kpn_word *)&mapping->tasks[task_count] - words;
  mapping->capacities = patterns + 2 * task_count;
  kpn_word next = mapping->capacities + BUFFERS;
  for (kpn_word i = 0; i < task_count; i++) {
    tasks[i] = stages[i].task;
    mapping->slots += !!(tasks[i].flags & KPN_TASK_WAVEFRONT);
    mapping->tasks[i] = (struct kpn_placing){
        .lag = stages[i].lag, .length = 2, .start = patterns + 2 * i, .waits = next};
    words[patterns + 2 * i] = stages[i].cores[0];
    words[patterns + 2 * i + 1] = stages[i].cores[1];
    for (kpn_word other = 0; other < task_count; other++) {
      bool is_last = other + 1 == task_count;
      bool is_followed = other < i && !(tasks[i].passes >> (i - other - 1) & 1) &&
                         (other + 1 == i || stages[other + 1].task.passes || tasks[i].passes);
      bool moves = other == i && tasks[i].flags & KPN_TASK_SERIAL &&
                   stages[i].cores[0] != stages[i].cores[1];
      if (!is_followed && !moves && !(i == 0 && is_last))
        continue;
      kpn_word distance = is_followed ? 0 : moves ? 1 : data_batches;
      for (kpn_word back = distance; back < distance + 2 && back <= WINDOW; back++) {
        kpn_word lag = back + stages[i].lag;
        *(struct kpn_wait *)&words[next] = (struct kpn_wait){
            (lag - stages[other].lag) * task_count + i - other, lag, 2, patterns + 2 * other};
        next += sizeof(struct kpn_wait) / sizeof(kpn_word);
        mapping->tasks[i].wait_count++;
      }
    }
  }
  words[mapping->capacities + DATA] = data_batches;
  words[mapping->capacities + COUNT] = mapping->slots;
  mapping->period = 2 * mapping->slots;
  struct kpn_network network = {.site = &tables.site,
                                .gate = &gate,
                                .limit = batches,
                                .task_count = task_count,
                                .tasks = tasks,
                                .buffer_count = BUFFERS,
                                .buffers = buffers,
                                .code = mapping->slots > WINDOW ? &kpn1_static_wavefront
                                                                : &kpn1_static_failures};
  EXPECT(kpn1_static_run(&network) == KPN_PAUSED);
}

static void run_network(const struct stage *stages, kpn_word task_count, kpn_word batches) {
  run_sized(stages, task_count, batches, WINDOW);
}

#define TASK(name)                                                                                 \
  static kpn_word name(__attribute__((unused)) void *frame, struct kpn_firing *firing)

static kpn_word *buffer(struct kpn_firing *firing, int number) {
  return firing->views[number].base;
}

TASK(produce) {
  EXPECT((*buffer(firing, COUNT))++ == firing->first);
  *buffer(firing, DATA) = 100 + firing->first;
  in_place[firing->first] = 1;
  return KPN_PAUSED;
}

TASK(transform) {
  in_place[firing->first] += *buffer(firing, DATA);
  return KPN_PAUSED;
}

/* As the last task, it may rely on every earlier batch too. */
TASK(consume) {
  EXPECT(consumed++ == firing->first);
  EXPECT(*buffer(firing, DATA) == 100 + firing->first);
  for (kpn_word batch = 0; batch <= firing->first; batch++)
    EXPECT(in_place[batch]);
  return KPN_PAUSED;
}

TASK(look_back) {
  for (kpn_word batch = 0; batch <= firing->first; batch++)
    EXPECT(in_place[batch] == 101 + batch);
  return KPN_PAUSED;
}

TASK(branch) {
  row[firing->first] = *buffer(firing, DATA);
  return KPN_PAUSED;
}

TASK(join) {
  EXPECT(in_place[firing->first] == 101 + firing->first &&
         row[firing->first] == 100 + firing->first);
  consumed++;
  return KPN_PAUSED;
}

TASK(decide) { return *buffer(firing, DATA) >= 100 + first_to_fail ? KPN_FAILED : KPN_PAUSED; }

TASK(sweep) {
  intptr_t position = firing->from < 0 ? 0 : firing->from;
  for (; position < firing->to && position < WIDTH; position++)
    EXPECT(row[position]++ == firing->first);
  firing->pending = position < WIDTH ? position : KPN_LAST_POSITION;
  return KPN_PAUSED;
}

void static_pipeline(void) {
  static const struct stage stages[] = {{{produce, KPN_TASK_SERIAL, 0}, 0, {0, 0}},
                                        {{consume, KPN_TASK_SERIAL, 0}, 1, {1, 1}}};
  run_network(stages, 2, 3);
  EXPECT(produced == 3 && consumed == 3);
}

void static_moving_state(void) {
  static const struct stage stages[] = {{{produce, KPN_TASK_SERIAL, 0}, 0, {1, 1}},
                                        {{consume, KPN_TASK_SERIAL, 0}, 0, {0, 1}}};
  run_network(stages, 2, 4);
  EXPECT(produced == 4 && consumed == 4);
}

void static_replicas(void) {
  static const struct stage stages[] = {{{produce, KPN_TASK_SERIAL, 0}, 0, {0, 0}},
                                        {{transform, 0, 0}, 0, {1, 0}},
                                        {{consume, KPN_TASK_SERIAL, 0}, 1, {1, 1}}};
  run_network(stages, 3, 3);
  EXPECT(consumed == 3 && in_place[0] == 101 && in_place[1] == 102 && in_place[2] == 103);
}

/* Nothing but the rule for earlier batches makes one replica wait for the other core. */
void static_two_replicated_tasks(void) {
  static const struct stage stages[] = {{{produce, KPN_TASK_SERIAL, 0}, 0, {0, 0}},
                                        {{transform, 0, 0}, 0, {1, 0}},
                                        {{look_back, 0, 0}, 0, {1, 0}}};
  run_network(stages, 3, 3);
  EXPECT(produced == 3);
}

/* The second batch fails on core 1, and the third may fail on core 0 before or after it. */
void static_failure(void) {
  static const struct stage stages[] = {{{produce, KPN_TASK_SERIAL, 0}, 0, {0, 0}},
                                        {{decide, KPN_TASK_MAY_FAIL, 0}, 0, {0, 1}},
                                        {{consume, KPN_TASK_SERIAL, 0}, 1, {0, 0}}};
  first_to_fail = 1;
  run_network(stages, 3, 4);
  EXPECT(produced == 1 && consumed == 1);
}

void static_wavefront(void) {
  static const struct stage stages[] = {{{produce, KPN_TASK_SERIAL, 0}, 0, {0, 0}},
                                        {{sweep, KPN_TASK_WAVEFRONT, 0}, 0, {0, 1}}};
  run_network(stages, 2, 4);
  EXPECT(row[0] == 4 && row[1] == 4);
}

/* The branches fire one batch at the same time, on different cores. */
void static_fork_and_join(void) {
  static const struct stage stages[] = {{{produce, KPN_TASK_SERIAL, 0}, 0, {0, 0}},
                                        {{transform, KPN_TASK_SERIAL, 0}, 0, {1, 1}},
                                        {{branch, KPN_TASK_SERIAL, 1}, 0, {0, 0}},
                                        {{join, KPN_TASK_SERIAL, 0}, 1, {0, 0}}};
  run_network(stages, 4, WIDTH);
  EXPECT(consumed == WIDTH);
}

/* The channel has less room than the ring. */
void static_short_channel(void) {
  static const struct stage stages[] = {{{produce, KPN_TASK_SERIAL, 0}, 0, {0, 0}},
                                        {{consume, KPN_TASK_SERIAL, 0}, 0, {1, 1}}};
  run_sized(stages, 2, 3, 1);
  EXPECT(consumed == 3);
}
