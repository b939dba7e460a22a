// Each thing that a record depends on changes behind the scout's back: in its first frame, in a
// middle one, in the last, and in all. The program must reject those records, and take the others.
//
// RUN: %cc %s -lm -o %t.plain && env KPN_OPTIONS='--scout=only --force' %kpn-cc -g %s -lm -o %t
// RUN: for what in value byte method buffer trips argument rounding path; do \
// RUN:   for when in 1 30 59 all; do \
// RUN:     echo $what $when && rm -f %t.stats && %t.plain $what $when > %t.expected 2>&1 && \
// RUN:     env KPN_WORKERS=2 KPN_STATS=%t.stats %t $what $when 2>&1 | cmp - %t.expected && \
// RUN:     grep -q '^scout .* misses=[1-9]' %t.stats && \
// RUN:     { test $when = all || grep -q '^scout replays=[1-9]' %t.stats; } || exit 1; \
// RUN:   done; \
// RUN: done
#include "Inputs/stages.h"
#include <fenv.h>

struct codec {
  unsigned (*method)(unsigned);
  unsigned *table, gain;
  unsigned char bytes[64];
  int trips, is_damaged;
};

static NOINLINE unsigned other(unsigned x) { return slow(~x); }

static NOINLINE void analyse(const struct codec *codec, unsigned *out, unsigned seed) {
  if (codec->is_damaged)
    fprintf(stderr, "frame %u is damaged\n", seed);
  for (int k = 0; k < codec->trips; k++) {
    float third = (float)codec->method(seed + codec->table[k]) / 3;
    out[k] = (unsigned)third * codec->gain + codec->bytes[k % 64];
  }
}

static UNTOUCHED unsigned change(struct codec *codec, const char *what, int frame) {
  if (!is_program())
    return 0;
  if (!strcmp(what, "value"))
    codec->gain += 2;
  if (!strcmp(what, "byte"))
    codec->bytes[37]++;
  if (!strcmp(what, "method"))
    codec->method = codec->method == slow ? other : slow;
  if (!strcmp(what, "buffer")) {
    unsigned *old = codec->table;
    fill(codec->table = malloc(400000 + 8192 * frame), WORDS);
    codec->table[0] = frame;
    free(old);
  }
  if (!strcmp(what, "trips"))
    codec->trips = WORDS - 1 - frame % 7;
  if (!strcmp(what, "rounding"))
    fesetround(fegetround() == FE_UPWARD ? FE_DOWNWARD : FE_UPWARD);
  codec->is_damaged = !strcmp(what, "path");
  return !strcmp(what, "argument");
}

int main(int argc, char **argv) {
  static struct codec codec = {slow, .gain = 1, .trips = WORDS};
  fill(codec.table = malloc(400000), WORDS);
  int when = atoi(argv[2]);
  unsigned out[WORDS] = {0};
  for (int frame = 0, frames = unknown(FRAMES); frame < frames; frame++) {
    codec.is_damaged = 0;
    unsigned offset = change(&codec, !when || frame == when ? argv[1] : "", frame);
    analyse(&codec, out, frame + offset);
    printf("%08x\n", code(out));
  }
}
