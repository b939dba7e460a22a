#include "settings.h"
#include "arith.h"
#include "port.h"

struct settings kpn1_current_settings;

/* Leaves *value alone unless the variable is a decimal number. */
static bool read_number(const char *name, uint64_t *value) {
  const char *text = kpn1_port_variable(name);
  if (!text || !*text)
    return false;
  uint64_t number = 0;
  for (; *text; text++) {
    if (*text < '0' || *text > '9')
      return false;
    number = plus(times(number, 10), *text - '0');
  }
  *value = number;
  return true;
}

static bool is_on(const char *name) {
  uint64_t value = 0;
  read_number(name, &value);
  return value;
}

static unsigned workers_for(unsigned cores) { return cores < 2 ? 0 : min(cores, MAX_WORKERS); }

const struct settings *kpn1_settings(void) {
  struct settings *settings = &kpn1_current_settings;
  if (settings->loaded)
    return settings;
  settings->loaded = true;
  settings->cores = kpn1_port_cores();

  uint64_t workers = workers_for(settings->cores), memory = 256 << 20;
  settings->workers_requested = read_number("KPN_WORKERS", &workers);
  settings->workers_final = settings->workers_requested || workers == 0;
  settings->workers = min(workers, MAX_WORKERS);
  settings->slots_requested = read_number("KPN_SLOTS", &settings->slots);
  settings->slots = min(settings->slots, MAX_SLOTS);
  settings->memory_requested = read_number("KPN_MEMORY", &memory);
  settings->memory_bytes = min(memory, SIZE_MAX / 4);
  read_number("KPN_SEED", &settings->seed);
  const char *stats = kpn1_port_variable("KPN_STATS");
  settings->stats = stats && *stats;
  settings->totals = settings->stats && is_on("KPN_TOTALS");
  settings->force = is_on("KPN_FORCE");
  const char *trace = kpn1_port_variable("KPN_TRACE");
  settings->trace = trace && *trace;
  return settings;
}

const struct settings *kpn1_final_settings(void) {
  struct settings *settings = &kpn1_current_settings;
  if (!kpn1_settings()->workers_final) {
    settings->workers = workers_for(min(settings->cores, kpn1_port_core_quota()));
    settings->workers_final = true;
  }
  return settings;
}
