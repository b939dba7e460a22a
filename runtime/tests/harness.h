/* What the tests share: assertions, and by hand, the code that the pass would emit. */
#ifndef KPN_TESTS_HARNESS_H
#define KPN_TESTS_HARNESS_H

#define _GNU_SOURCE
#include "../abi.h"
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define TASKS(array) .tasks = (array), .task_count = COUNT(array)
#define BUFFERS(array) .buffers = (array), .buffer_count = COUNT(array)
#define STREAMS(array) .streams = (array), .stream_count = COUNT(array)

#define CHECK(condition)                                                                           \
  do {                                                                                             \
    if (!(condition)) {                                                                            \
      fprintf(stderr, "%s:%d: %s: failed: %s\n", __FILE__, __LINE__, __func__, #condition);        \
      _exit(1);                                                                                    \
    }                                                                                              \
  } while (0)

/* Uneven work, so that replicated firings finish out of order. */
static inline uint64_t mix(uint64_t x) {
  for (int round = x % 7 ? 20 : 600; round > 0; round--)
    x = (x ^ x >> 29) * 0xb3c95a7e41d2f86d + round;
  return x;
}

static inline int workers(void) { return atoi(getenv("KPN_WORKERS")); }

static inline void begin_units(struct kpn_firing *firing, kpn_word units) {
  firing->rounds = firing->units_begun = units;
}

/* Runs a network once, from a site of its own that is forced. */
static inline kpn_word run_forced(struct kpn_network *network) {
  static struct kpn_site site = {.flags = KPN_SITE_FORCED};
  struct kpn_gate gate;
  gate.state[0] = 0;
  CHECK(kpn1_ask(&site, &gate, network->limit ? network->limit : 1) == 0);
  network->site = &site;
  network->gate = &gate;
  return kpn1_run(network);
}

/* ---- A whole transformed loop: for (i = 0; i < n; i++) hash = hash * 31 + mix(i) ---- */

struct digest {
  uint64_t next, hash;
  uint64_t in_network;       /* iterations */
  void (*each_firing)(void); /* of the replicable task; may be null */
};

static inline kpn_word digest_count(void *frame, struct kpn_firing *firing) {
  struct digest *digest = frame;
  uint64_t *values = firing->views[0].base;
  for (kpn_word i = 0; i < firing->units; i++)
    values[i] = digest->next++;
  digest->in_network += firing->units;
  begin_units(firing, firing->units);
  return KPN_PAUSED;
}

static inline kpn_word digest_mix(void *frame, struct kpn_firing *firing) {
  struct digest *digest = frame;
  uint64_t *values = firing->views[0].base;
  if (digest->each_firing)
    digest->each_firing();
  for (kpn_word i = 0; i < firing->units; i++)
    values[i] = mix(values[i]);
  return KPN_PAUSED;
}

static inline kpn_word digest_fold(void *frame, struct kpn_firing *firing) {
  struct digest *digest = frame;
  const uint64_t *values = firing->views[0].base;
  for (kpn_word i = 0; i < firing->units; i++)
    digest->hash = digest->hash * 31 + values[i];
  return KPN_PAUSED;
}

/* Checks the result, and returns how many iterations ran in the network. */
static inline uint64_t run_digest(struct kpn_site *site, uint64_t n, void (*each_firing)(void)) {
  static const struct kpn_task tasks[] = {
      {digest_count, KPN_TASK_SERIAL, 0}, {digest_mix, 0, 0}, {digest_fold, KPN_TASK_SERIAL, 0}};
  static const struct kpn_buffer buffers[] = {{KPN_BUFFER_PER_UNIT, 0, sizeof(uint64_t), NULL}};
  struct digest digest = {.each_firing = each_firing};
  struct kpn_gate gate;
  gate.state[0] = 0;
  for (kpn_word fuel = site->fuel; digest.next < n; fuel--) {
    if (fuel == 0 && (fuel = kpn1_ask(site, &gate, n - digest.next)) == 0) {
      struct kpn_network network = {.site = site,
                                    .gate = &gate,
                                    .frame = &digest,
                                    .limit = n - digest.next - 1,
                                    TASKS(tasks),
                                    BUFFERS(buffers)};
      CHECK(kpn1_run(&network) == KPN_PAUSED);
      fuel = 1;
    }
    digest.hash = digest.hash * 31 + mix(digest.next++);
  }
  uint64_t expected = 0;
  for (uint64_t i = 0; i < n; i++)
    expected = expected * 31 + mix(i);
  CHECK(digest.next == n && digest.hash == expected);
  return digest.in_network;
}

#endif
