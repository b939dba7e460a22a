/* Overlapping windows: which earlier batch a batch has to wait for, by the locations that both use.
 *
 * Each location has marks that name the last batches to write and read it. Locations share marks
 * modulo the table's size, and the table is never cleared. Either can only add a needless wait,
 * because a claim always leaves its own mark. */
#include "run.h"

static uint32_t nearer(uint32_t distance, uint32_t mark, uint32_t own) {
  return mark != own && own - mark < distance ? own - mark : distance;
}

void kpn1_claims_begin_batch(const struct run *run, struct slot *slot) {
  slot->claims = run->claims;
  /* A batch takes more than a nanosecond, so the marks of earlier runs look old. */
  slot->claim_mark = run->started_at + slot->batch;
  slot->claim_distance = UINT32_MAX;
}

void kpn1_claim(struct kpn_firing *firing, kpn_word first, kpn_word last, kpn_word writes) {
  struct slot *slot = (struct slot *)firing;
  uint32_t own = slot->claim_mark, distance = slot->claim_distance;
  for (kpn_word location = first; location < last + 1; location++) {
    struct claim_marks *marks = &slot->claims->locations[location % CLAIM_LOCATIONS];
    distance = nearer(distance, marks->written, own);
    if (writes) {
      distance = nearer(distance, marks->read == own ? marks->read_before : marks->read, own);
      marks->written = own;
    } else if (marks->read != own) {
      marks->read_before = marks->read;
      marks->read = own;
    }
  }
  slot->claim_distance = distance;
}
