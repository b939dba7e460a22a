/* What KPN_STATS says of scouts. */
#include "../port.h"
#include "../settings.h"
#include "session.h"
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

__attribute__((format(printf, 1, 2))) static void write_line(const char *format, ...) {
  const char *path = kpn1_port_variable("KPN_STATS");
  if (!kpn1_settings()->stats || !path)
    return;
  char line[512];
  va_list arguments;
  va_start(arguments, format);
  kpn1_port_append(path, line, vsnprintf(line, sizeof line, format, arguments));
  va_end(arguments);
}

static const char *tab(void) { return kpn1_settings()->totals ? "\t" : ""; }
static const char *place_of(const struct kpn_loop *loop) { return *tab() ? loop->place : ""; }

void kpn1_scout_write_tally(void) {
  const struct tally *tally = &SESSION->follower.tally;
  const struct history *history = history_of(SESSION->loop);
  uint64_t units = history->units - SESSION->first_unit;
  uint64_t ns = tally->replays ? history->seen_at - SESSION->started_at : 0;
  if (tally->replays + tally->misses)
    write_line("scout replays=%" PRIu64 " misses=%" PRIu64 " units=%" PRIu64 " line=%" PRIuPTR
               " ns=%" PRIu64 " saved_ns=%" PRIu64 " unscouted_ns=%" PRIu64 "%s%.200s\n",
               tally->replays, tally->misses, units, SESSION->loop->body->line, ns, tally->saved_ns,
               ns * 1024 / max(kpn1_scout_process.plan->share_left, 1), tab(),
               place_of(SESSION->loop));
}

void kpn1_scout_explain(struct kpn_loop *loop, enum obstacle obstacle) {
  static const char names[OBSTACLES][16] = {
      [NO_COPY] = "no-copy",
      [NO_CORE] = "no-core",
      [NO_REHEARSAL] = "no-rehearsal",
      [NO_GAIN] = "no-gain",
      [NO_STABLE_PLAN] = "no-stable-plan",
      [FEW_REPLAYS] = "few-replays",
      [NO_SPEED_UP] = "no-speed-up",
  };
  struct history *history = history_of(loop);
  if (!(history->explained >> obstacle & 1))
    write_line("unscouted line=%" PRIuPTR " why=%s%s%.200s\n", loop->body->line, names[obstacle],
               tab(), place_of(loop));
  history->explained |= 1 << obstacle;
}
