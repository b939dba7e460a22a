/* One firing, and what it leaves in its slot besides data: errno, heap and the journal. */
#include "run.h"
#include "sync.h"
#include <errno.h>

static bool begin_batch(struct run *run, struct slot *slot) {
  slot->run = run;
  kpn1_buffers_begin_batch(run, slot);
  kpn1_claims_begin_batch(run, slot);
  if (run->in_strips) {
    slot->firing.from = slot->firing.first;
    slot->firing.to = slot->firing.first + slot->firing.units;
  }
  kpn1_lines_begin_batch(run, slot);
  slot->firing.rounds = slot->firing.units_begun = 0;
  slot->tasks_fired = slot->busy_ns = slot->fp_flags = 0;
  slot->error = KPN_ERRNO_UNSET;
  slot->heap = (struct kpn_heap){0};
  slot->journal_next = slot->journal;
  return !run->may_fail || kpn1_streams_mark(run->network, slot->marks, slot->oldest->marks);
}

static kpn_word fire_task(struct run *run, struct slot *slot, kpn_word task) {
  const struct kpn_network *network = run->network;
  struct kpn_firing *firing = &slot->firing;
  if (network->tasks[task].flags & KPN_TASK_WAVEFRONT) {
    kpn1_wavefront_fire(run, slot, &network->tasks[task]);
    return KPN_PAUSED;
  }
  bool claims_rows = network->tasks[task].flags & KPN_TASK_CLAIMS_ROWS;
  if (claims_rows) {
    kpn1_row_claims_begin_batch(run->claims, slot->batch);
    slot->lists_rows = run->in_steps || run->claims->have_hulls_met;
  }
  if (run->has_claims)
    slot->step = 0;
  kpn_word result = network->tasks[task].fire(network->frame, firing);
  if (has_flag(run, task, KPN_TASK_FOLLOWS_STEPS))
    kpn1_wavefront_end(run, slot);
  if (claims_rows)
    slot->claim_distance =
        min(slot->claim_distance, kpn1_row_claims_distance(run->claims, slot->batch, run->workers));
  if (!(network->tasks[task].flags & KPN_TASK_STRIPS))
    return result;
  firing->units_begun = firing->units;
  firing->rounds = firing->first + firing->units == network->limit;
  return firing->rounds ? result : KPN_PAUSED;
}

kpn_word kpn1_fire(struct run *run, struct slot *slot, kpn_word task) {
  struct kpn_network *network = run->network;
  /* A batch that could not be undone fails before it has done anything. */
  if (task == 0 && !begin_batch(run, slot))
    return KPN_FAILED;
  if (!network->tasks[task].passes)
    slot->tasks_fired = task + 1;
  kpn1_buffers_save(run, slot, task);
  if (task == run->drawing_task)
    kpn1_port_mark_generators(generators_of(run, slot), network->tasks[task].flags);
  bool serial = is_serial(run, task);
  if (serial)
    kpn1_streams_lock(network, task);
  if (network->tasks[task].flags & KPN_TASK_SETS_ERRNO)
    errno = KPN_ERRNO_UNSET;
  kpn_word result = fire_task(run, slot, task);
  if (serial)
    kpn1_streams_unlock(network, task);
  kpn1_buffers_share(run, slot, task);
  return result;
}

void kpn1_note_errno(struct kpn_firing *firing, const kpn_word *stamp, kpn_word length) {
  struct slot *slot = (struct slot *)firing;
  if (errno != KPN_ERRNO_UNSET &&
      !(slot->error != KPN_ERRNO_UNSET && stamp_precedes(stamp, length, &slot->stamp))) {
    slot->error = errno;
    stamp_set(&slot->stamp, stamp, length);
  }
  errno = KPN_ERRNO_UNSET;
}

void kpn1_note_allocation(struct kpn_firing *firing, kpn_word bytes, kpn_word is_passed) {
  struct kpn_heap *heap = &((struct slot *)firing)->heap;
  if (is_passed)
    heap->passed_bytes = min(plus(heap->passed_bytes, bytes), SIZE_MAX);
  else
    heap->scratch_bytes = max(heap->scratch_bytes, bytes);
}

void kpn1_journal(struct kpn_firing *firing, uint64_t result) {
  struct slot *slot = (struct slot *)firing;
  if (slot->journal_next == slot->journal_end)
    __builtin_trap(); /* the compiler's bound on the calls was wrong */
  *slot->journal_next++ = (struct journal_entry){result, errno};
}

/* The journal stays where it is. Keeping the token stops any other run from reusing the arena. */
bool kpn1_offer_journal(struct kpn_network *network, const struct slot *slot) {
  if (slot->journal_next == slot->journal)
    return false;
  network->pending = slot->journal_next - slot->journal;
  network->state[NETWORK_JOURNAL_END] = (kpn_word)slot->journal_next;
  return true;
}

uint64_t kpn1_replay(struct kpn_network *network) {
  struct journal_entry entry =
      *((struct journal_entry *)network->state[NETWORK_JOURNAL_END] - network->pending);
  if (--network->pending == 0)
    kpn1_token_return();
  if (entry.error != KPN_ERRNO_UNSET)
    errno = entry.error;
  return entry.result;
}
