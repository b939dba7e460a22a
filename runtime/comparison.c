/* Compares runs of a network with the sequential loop, for `kpn verify`. It needs Linux. */
#include "port_linux.h"

#include "comparison.h"
#include "run.h"
#include "twin_linux.h"
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* A fork takes milliseconds, so later runs are compared ever more rarely. */
enum { FIRST_RUNS = 32, MOST_UNITS = 4096, MOST_PLACE_BYTES = 256 << 20 };

/* In memory that the two processes share. The network's digests and bytes follow it. */
struct results {
  kpn_word units, outcome;
  bool differs;
  _Atomic kpn_word digests[];
};

struct trial {
  const struct kpn_network *network;
  const struct kpn_comparison *comparison;
  struct results *results;
  char *copies;
  bool in_strips, is_twin;
  /* The twin's units begun, and its digests of the latest. */
  kpn_word units;
  _Atomic kpn_word *own;
};

_Atomic(struct trial *) kpn1_trial;

static struct trial *trial_of(const struct kpn_network *network) {
  struct trial *trial = atomic_load(&kpn1_trial);
  return trial && trial->network == network ? trial : NULL;
}

static size_t compared_bytes(const struct kpn_compared_bytes *place) {
  return place->bytes <= MOST_PLACE_BYTES ? place->bytes : 0;
}

__attribute__((format(printf, 2, 3))) static _Noreturn void conclude(struct trial *trial,
                                                                     const char *format, ...) {
  char message[2048] = "kpn: ", *line = message + strlen(message);
  size_t room = message + sizeof message - line;
  va_list arguments;
  va_start(arguments, format);
  size_t length = min(vsnprintf(line, room, format, arguments), room - 1);
  va_end(arguments);
  line[length++] = '\n';
  const char *path = kpn1_port_variable("KPN_COMPARISONS");
  if (path)
    kpn1_port_append(path, line, length);
  else if (trial->results->differs)
    KERNEL(write, 2, message, line + length - message);
  _Exit(0);
}

/* A run may start anywhere in its loop, so iterations are counted from the run's start. */
static _Noreturn void differ(struct trial *trial, const char *when, const char *what) {
  trial->results->differs = true;
  conclude(trial, "differs: %s iteration %" PRIuPTR " of run %" PRIuPTR " of the loop at %s, %s",
           when, trial->units, *trial->comparison->runs, trial->comparison->loop, what);
}

static void compare_digests(struct trial *trial) {
  const struct kpn_comparison *comparison = trial->comparison;
  for (kpn_word probe = 0; trial->units && probe < comparison->probe_count; probe++) {
    kpn_word index = (trial->units - 1) * comparison->probe_count + probe;
    if (atomic_exchange(&trial->own[probe], 0) != trial->results->digests[index])
      differ(trial, "in", comparison->probes[probe]);
  }
}

static _Noreturn void finish(struct trial *trial, bool is_checkpoint) {
  const struct kpn_comparison *comparison = trial->comparison;
  const char *copy = trial->copies;
  for (kpn_word i = 0; is_checkpoint && i < comparison->place_count; i++) {
    const struct kpn_compared_bytes *place = &comparison->places[i];
    /* LLVM would turn memcmp into bcmp, which is a free name. */
    for (size_t at = 0; at < compared_bytes(place); at++)
      if (((const char *)place->start)[at] != copy[at])
        differ(trial, "after", place->description);
    copy += compared_bytes(place);
  }
  conclude(trial, "same: %" PRIuPTR " %d", trial->units, is_checkpoint);
}

kpn_word kpn1_compare_unit(const struct kpn_network *network) {
  struct trial *trial = trial_of(network);
  if (!trial || !trial->is_twin)
    return false;
  /* The network has left the loop to wait for input, in the middle of this unit. */
  if (trial->units == trial->results->units && trial->results->outcome != KPN_PAUSED)
    finish(trial, false);
  compare_digests(trial);
  if (trial->units == trial->results->units)
    finish(trial, true);
  trial->units++;
  return true;
}

void kpn1_compare_exit(const struct kpn_network *network, kpn_word exit) {
  struct trial *trial = trial_of(network);
  if (!trial || !trial->is_twin)
    return;
  const struct results *results = trial->results;
  bool is_last = trial->units == results->units && results->outcome != KPN_PAUSED;
  if (is_last && exit != results->outcome)
    finish(trial, false);
  compare_digests(trial);
  if (!is_last)
    differ(trial, "in", "the sequential loop ends, and the network goes on");
  finish(trial, true);
}

void kpn1_compare_value(const struct kpn_network *network, const struct kpn_firing *firing,
                        kpn_word unit, kpn_word probe, const void *value, kpn_word bytes) {
  struct trial *trial = trial_of(network);
  if (!trial || (!firing && !trial->is_twin))
    return;
  _Atomic kpn_word *digest = &trial->own[probe];
  if (firing) {
    unit = trial->in_strips ? 0 : firing->first + unit;
    digest = &trial->results->digests[unit * trial->comparison->probe_count + probe];
  }
  /* The strips of a unit run in any order. */
  uint64_t sum = trial->in_strips ? 0 : atomic_load(digest);
  for (kpn_word i = 0; i < bytes; i++) {
    sum = (sum + ((const unsigned char *)value)[i] + 1) * 0x9e3779b97f4a7c15;
    sum ^= sum >> 29;
  }
  atomic_fetch_add(digest, (kpn_word)sum);
}

static kpn_word run_beside_twin(struct kpn_network *network, struct trial *trial) {
  struct twin twin;
  if (!kpn1_twin_start(&twin, network))
    return kpn1_run(network);
  if (twin.is_self) {
    trial->is_twin = true;
    network->pending = 0;
    return KPN_PAUSED;
  }
  if (!trial->in_strips)
    network->limit = min(network->limit, MOST_UNITS);
  struct results *results = trial->results;
  results->outcome = kpn1_run(network);
  results->units = network->state[NETWORK_ITERATIONS];
  char *copy = trial->copies;
  for (kpn_word i = 0; i < trial->comparison->place_count; i++) {
    const struct kpn_compared_bytes *place = &trial->comparison->places[i];
    if (compared_bytes(place))
      memcpy(copy, place->start, place->bytes);
    copy += compared_bytes(place);
  }
  kpn1_twin_finish(&twin, results->units > 0);
  if (results->differs)
    _Exit(1);
  return results->outcome;
}

kpn_word kpn1_compare_run(struct kpn_network *network, const struct kpn_comparison *comparison) {
  static struct trial trial;
  static const struct trial idle;
  struct trial *other = NULL;
  if (!atomic_compare_exchange_strong(&kpn1_trial, &other, (struct trial *)&idle)) {
    network->pending = 0;
    return other->is_twin ? KPN_PAUSED : kpn1_run(network);
  }
  size_t digests = (MOST_UNITS + 1) * comparison->probe_count;
  size_t bytes = sizeof(struct results) + digests * sizeof(kpn_word), copies_at = bytes;
  for (kpn_word i = 0; i < comparison->place_count; i++)
    bytes += compared_bytes(&comparison->places[i]);
  kpn_word runs = ++*comparison->runs, outcome;
  struct results *results = NULL;
  if ((runs <= FIRST_RUNS || !(runs & (runs - 1))) && kpn1_twin_is_possible(network))
    results = kpn1_kernel_map(bytes, MAP_SHARED);
  if (!results) {
    outcome = kpn1_run(network);
  } else {
    trial = (struct trial){network,
                           comparison,
                           results,
                           (char *)results + copies_at,
                           .in_strips = network->tasks[0].flags & KPN_TASK_STRIPS,
                           .own = &results->digests[MOST_UNITS * comparison->probe_count]};
    atomic_store(&kpn1_trial, &trial);
    outcome = run_beside_twin(network, &trial);
    if (trial.is_twin)
      return outcome;
    kpn1_port_unmap(results, bytes);
  }
  atomic_store(&kpn1_trial, NULL);
  return outcome;
}
