/* Moves the policy's records in and out of the word arrays that the ABI gives them. Copying avoids
 * any assumption about alignment. A site's history needs the token. */
#ifndef KPN_RECORDS_H
#define KPN_RECORDS_H

#include "policy.h"
#include "port.h"
#include "settings.h"
#include "totals.h"
#include <string.h>

_Static_assert(sizeof(struct site_record) <= sizeof((struct kpn_site *)0)->history, "too large");
_Static_assert(sizeof(struct entry_record) + STRETCH_WORDS * sizeof(kpn_word) <=
                   sizeof((struct kpn_gate *)0)->state,
               "too large");

static inline kpn_word tax_of(const struct kpn_site *site) {
  if (!site->most_tax_ns || kpn1_port_has_had_threads())
    return 0;
  return kpn1_port_has_wrappers() ? site->least_tax_ns : site->most_tax_ns;
}

static inline _Atomic kpn_word *fuel_of(struct kpn_site *site) {
  struct totals *totals = totals_of(site);
  return totals ? &totals->fuel : &site->fuel;
}

static inline void load_records(struct site_record *record, struct entry_record *entry,
                                struct kpn_site *site, const struct kpn_gate *gate) {
  memcpy(record, site->history, sizeof *record);
  record->flags = site->flags | (kpn1_settings()->force ? KPN_SITE_FORCED : 0);
  record->workers = kpn1_settings()->workers;
  record->tax_ns = tax_of(site);
  record->fuel = atomic_load_explicit(fuel_of(site), memory_order_relaxed);
  if (!record->measured)
    record->round_ps = times(max(site->iteration_ns, 1), 1000);
  if (gate->state[0] == ENTRY_NEW || gate->state[0] == ENTRY_WATCHED)
    *entry = (struct entry_record){.phase = ENTRY_NEW, .remaining = KPN_UNKNOWN};
  else
    memcpy(entry, gate->state, sizeof *entry);
}

static inline void store_site(const struct site_record *record, struct kpn_site *site) {
  memcpy(site->history, record, sizeof *record);
  atomic_store_explicit(fuel_of(site), record->fuel, memory_order_relaxed);
}

static inline void store_entry(const struct entry_record *entry, struct kpn_gate *gate) {
  memcpy(gate->state, entry, sizeof *entry);
}

#endif
