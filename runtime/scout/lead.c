/* The scout: keeps ahead of the program, and spends the time that it has to spare on records. */
#include "../fpenv.h"
#include "../port.h"
#include "../settings.h"
#include "track.h"
#include <errno.h>
#include <string.h>

#define SPIN_NS MICROSECONDS(100)
#define PATIENCE_NS MILLISECONDS(100)

/* A line of empty runs comes first, which no run continues. */
enum { FIRST_RUN = 2 };
enum { MOST_OWN_STACK = 4096 }; /* that the runtime uses below a visit */

struct leader {
  struct channel *channel;
  uint64_t position, head, tail, ring_lines;
  uint64_t program_position, next_report, next_renewal;
  uint64_t patience_ns, most_bytes;
  uint64_t random;   /* 0 without KPN_SEED */
  uint32_t fp_flags; /* that the program is likely to have raised */
  bool is_recording;
  _Alignas(CACHE_LINE) struct run runs[FIRST_RUN + MOST_RING_LINES / 8 + 1];
};

#define LEADER ((struct leader *)FAR_TRACE)

void kpn1_scout_start_leading(struct channel *channel, uint64_t unit_ns, uint64_t most_bytes) {
  struct leader *leader = LEADER;
  leader->channel = channel;
  leader->ring_lines = kpn1_scout_process.plan->ring_lines;
  leader->patience_ns = PATIENCE_NS + 16 * unit_ns;
  leader->most_bytes = most_bytes;
  leader->random = kpn1_settings()->seed;
  leader->fp_flags = fp_flags();
  kpn1_sandbox_allow(leader->patience_ns);
}

static void report(struct leader *leader) {
  /* Streaming stores have no order without it. */
  _mm_sfence();
  /* Both pair with the acquires in replay.c. */
  atomic_store_explicit(&leader->channel->head, leader->head, memory_order_release);
  atomic_store_explicit(&leader->channel->scout_position, leader->position, memory_order_release);
  leader->next_report = leader->position + kpn1_scout_process.plan->stride;
}

INLINE void look_back(struct leader *leader) {
  /* Pairs with the release in replay.c. */
  leader->tail = atomic_load_explicit(&leader->channel->tail, memory_order_acquire);
  leader->program_position =
      atomic_load_explicit(&leader->channel->program_position, memory_order_relaxed);
}

INLINE bool may_go_on(const struct leader *leader, uint64_t lines) {
  return leader->head + lines <= leader->tail + leader->ring_lines &&
         leader->position <= leader->program_position + kpn1_scout_process.plan->most_lead;
}

static void wait_for_program(struct leader *leader, uint64_t lines) {
  report(leader);
  for (uint64_t began_at = kpn1_port_now(); look_back(leader), !may_go_on(leader, lines);) {
    uint64_t waited_ns = kpn1_port_now() - began_at;
    if (waited_ns > SPIN_NS)
      kpn1_sandbox_nap(min(waited_ns / 4, MILLISECONDS(2)));
    port_relax();
  }
}

/* A scout that hangs, or that the program has left behind, stops coming here and so ends. */
static void renew(struct leader *leader) {
  if (kpn1_sandbox_dirtied_bytes() > leader->most_bytes)
    kpn1_sandbox_end();
  kpn1_sandbox_allow(leader->patience_ns);
  leader->next_renewal = leader->position + 4 * kpn1_scout_process.plan->positions_ms;
}

INLINE void send(struct leader *leader, uint64_t at, const void *line) {
  stream_line(&leader->channel->ring[at & (leader->ring_lines - 1)], line);
}

INLINE struct run *add_run(struct run *last, struct run next) {
  if (last->start + last->lines == next.start && last->twin + last->lines == next.twin &&
      last->read == next.read && last->written == next.written && last->flags == next.flags) {
    last->lines += next.lines;
    return last;
  }
  last[1] = next;
  return last + 1;
}

/* Most lines are those of tables: read whole, and as they always were. Returns how many of the
 * `candidates` from `first` on are such. */
INLINE unsigned close_steady_lines(const struct tracked_page *page, unsigned first,
                                   uint64_t candidates) {
  struct line *address = page->address, *twins = &TRACKER->twins[first_twin_of(page)];
  uint64_t others = ~(candidates >> first);
  unsigned at = first, end = others ? first + __builtin_ctzll(others) : PAGE_LINES;
  for (; at < end && page->read[at] == ALL_BYTES && are_equal(&twins[at], address + at); at++)
    fill_line(shadow_of(address + at), KPN_SHADOW_CLOSED);
  return at - first;
}

static void send_footprint(struct leader *leader, struct record *record) {
  uint64_t at = leader->head + 1;
  struct run *run = &leader->runs[FIRST_RUN - 1];
  for (uint32_t index = 0; index < TRACKER->count; index++) {
    const struct tracked_page *page = leave_page(index);
    uint32_t first_twin = first_twin_of(page);
    for (uint64_t left = page->lines; left;) {
      unsigned line = __builtin_ctzll(left);
      struct line *address = page->address + line, *twin = &TRACKER->twins[first_twin + line];
      unsigned steady = close_steady_lines(page, line, left & ~page->renewed);
      left &= ALL_BYTES << (line + max(steady, 1) - 1) << 1;
      if (steady) {
        run = add_run(run, (struct run){address, ALL_BYTES, 0, first_twin + line, steady, 0});
        continue;
      }
      uint64_t read = page->read[line], known = close_line(page, line);
      if (!known)
        continue;
      uint64_t changed = differing_bytes(twin, address),
               written = (known & ~read) | (changed & read);
      if (written && known == ALL_BYTES && record->is_widened)
        written = ALL_BYTES;
      unsigned flags =
          (page->renewed >> line & 1 ? RUN_SENDS_OLD : 0) | (changed & written ? RUN_SENDS_NEW : 0);
      if (flags & RUN_SENDS_OLD)
        send(leader, at++, twin);
      if (flags & RUN_SENDS_NEW) {
        copy_line(twin, address);
        send(leader, at++, twin);
      }
      run = add_run(run, (struct run){address, read, written, first_twin + line, 1, flags});
    }
  }
  record->data_lines = at - leader->head - 1;
  record->runs = run + 1 - &leader->runs[FIRST_RUN];
  for (uint32_t i = 0; i < record->runs; i += 2)
    send(leader, at++, &leader->runs[FIRST_RUN + i]);
  send(leader, leader->head, record);
  leader->head = at;
}

static void make_record(struct leader *leader, const struct visit *visit) {
  /* Clearing flags is slow, so those stay that the program will have too. */
  uint32_t raised = fp_flags();
  if (raised & ~leader->fp_flags)
    fp_swap_flags(raised &= leader->fp_flags);
  struct record record = {
      .position = leader->position,
      .entry = {visit->section, visit->frame, visit->stack, fp_control(), raised},
      .is_widened = !kpn1_port_has_had_threads(),
  };
  uint64_t suspects = atomic_load_explicit(&leader->channel->suspect_count, memory_order_acquire);
  if (suspects != TRACKER->suspect_count)
    kpn1_scout_heed_suspects(leader->channel, suspects);
  int error = errno;
  errno = KPN_ERRNO_UNSET;
  leader->is_recording = true;
  kpn1_scout_track(visit, leader->ring_lines / 8);
  leader->is_recording = false;
  record.fp_flags = fp_flags();
  if ((record.error = errno) == KPN_ERRNO_UNSET)
    errno = error;
  if (TRACKER->has_gap)
    record.entry.section = NULL;
  uint64_t most_lines = 3 * TRACKER->line_count + 1;
  if (!may_go_on(leader, most_lines))
    wait_for_program(leader, most_lines);
  send_footprint(leader, &record);
}

static unsigned draw(struct leader *leader, unsigned count) {
  leader->random = leader->random * 6364136223846793005 + 1442695040888963407;
  return (leader->random >> 33) % count;
}

/* Now and then, one of the bytes that the last record has read; not one that this call is using. */
static uint8_t *draw_victim(struct leader *leader, const struct visit *visit) {
  for (int tries = TRACKER->count && !draw(leader, 6) ? 4096 : 0; tries; tries--) {
    const struct tracked_page *page =
        &TRACKER->pages[TRACKER->touched[draw(leader, TRACKER->count)]];
    unsigned line = draw(leader, PAGE_LINES), byte = draw(leader, CACHE_LINE);
    uint8_t *victim = (uint8_t *)(page->address + line) + byte;
    if (page->lines >> line & 1 && page->read[line] >> byte & 1 &&
        visit->stack - (uintptr_t)victim > MOST_OWN_STACK)
      return victim;
  }
  return NULL;
}

/* Under KPN_SEED some records are made from wrong data, which the program has to notice. */
static void make_doubtful_record(struct leader *leader, const struct visit *visit) {
  uint8_t *victim = draw_victim(leader, visit), bit = 1 << draw(leader, 8);
  uint8_t wrong = victim ? *victim ^= bit : 0;
  make_record(leader, visit);
  if (victim && *victim == wrong)
    *victim ^= bit;
}

void kpn1_scout_guess(const struct visit *visit) {
  const struct plan *plan = kpn1_scout_process.plan;
  memcpy((char *)visit->frame + visit->section->input_bytes,
         plan->guesses + plan->nodes[visit->node].guess, visit->section->output_bytes);
}

enum way kpn1_scout_lead(struct visit *visit) {
  struct leader *leader = LEADER;
  const struct node *node = &kpn1_scout_process.plan->nodes[visit->node];
  /* A jump has left a section half way, with its footprint open. */
  if (leader->is_recording)
    kpn1_sandbox_end();
  if (node->is_recorded) {
    look_back(leader);
    if (!may_go_on(leader, 0))
      wait_for_program(leader, 0);
    if (leader->position >= leader->next_renewal)
      renew(leader);
    bool has_time = leader->position >= leader->program_position + node->lead;
    if (has_time)
      (leader->random ? make_doubtful_record : make_record)(leader, visit);
    if (++leader->position >= leader->next_report)
      report(leader);
    if (has_time)
      return WAY_SKIP;
  }
  if (node->way == WAY_SKIP)
    kpn1_scout_guess(visit);
  return node->way;
}
