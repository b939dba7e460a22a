/* What emitted code calls before a run: the ask, and the guard's probe of memory. */
#include "port.h"
#include "records.h"
#include "settings.h"
#include "sync.h"
#include <errno.h>

/* An entry for which no worker is free tries again after a millisecond or so. */
static kpn_word stay_out(struct kpn_site *site, struct kpn_gate *gate) {
  kpn1_totals_delay(site, gate, DELAY_NO_FREE_WORKER);
  if (gate->state[0] == ENTRY_TIMED)
    gate->state[0] = ENTRY_UNTIMED;
  return 1 + (kpn_word)MILLISECONDS(1) / (site->iteration_ns | 1);
}

static kpn_word consult_policy(struct kpn_site *site, struct kpn_gate *gate, kpn_word remaining) {
  struct site_record record;
  struct entry_record entry;
  load_records(&record, &entry, site, gate);
  uint64_t now = record.flags & KPN_SITE_FORCED ? 0 : kpn1_port_now();
  kpn_word fuel = kpn1_policy_ask(&record, &entry, remaining, now);
  if (fuel == 0 && !kpn1_settings()->workers_requested && kpn1_policy_needs_idle_core(&record) &&
      !entry.refusals && kpn1_port_is_saturated())
    fuel = kpn1_policy_defer(&record, &entry, now);
  store_site(&record, site);
  store_entry(&entry, gate);
  kpn1_totals_delay(site, gate, entry.delay);
  return fuel;
}

kpn_word kpn1_ask(struct kpn_site *site, struct kpn_gate *gate, kpn_word remaining) {
  struct totals *totals = totals_of(site);
  kpn_word unasked = totals ? kpn1_totals_enter(totals, gate, remaining) : 0;
  if (unasked)
    return unasked;
  if (kpn1_is_crowded() || !kpn1_token_take(ROLE_ANY))
    return stay_out(site, gate);
  int saved_errno = errno;
  const struct settings *settings = kpn1_settings();
  if (settings->totals)
    kpn1_totals_keep(site);
  if (!totals && (totals = totals_of(site)))
    kpn1_totals_enter(totals, gate, remaining);
  kpn_word fuel = settings->workers ? consult_policy(site, gate, remaining) : KPN_UNKNOWN;
  if (fuel == 0)
    settings = kpn1_final_settings();
  if (!settings->workers) {
    fuel = KPN_UNKNOWN;
    atomic_store_explicit(fuel_of(site), fuel, memory_order_relaxed);
    kpn1_totals_delay(site, gate, DELAY_ONE_CORE);
  }
  errno = saved_errno;
  kpn1_token_return();
  return fuel;
}

kpn_word kpn1_is_in_libc(const void *function) { return kpn1_port_is_in_libc(function); }

kpn_word kpn1_readable(const void *start, kpn_word bytes) {
  int saved_errno = errno;
  bool readable = kpn1_port_readable(start, bytes);
  errno = saved_errno;
  return readable;
}
