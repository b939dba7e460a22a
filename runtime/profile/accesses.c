/* From reads and writes to dependences. */
#define _GNU_SOURCE
#include "profile.h"
#include <string.h>

struct profile kpn1_profile;
uint64_t kpn1_profile_work;
uint32_t kpn1_profile_place_count;

__attribute__((noinline)) static void find_place(struct site *site, struct context *context) {
  struct place *places = kpn1_profile.places;
  uint32_t place = site->first_place;
  while (place && places[place].context != context)
    place = places[place].next_of_site;
  if (!place) {
    place = ++kpn1_profile_place_count;
    if (place >> PLACE_BITS)
      kpn1_profile_fail("there are too many calling contexts");
    places[place] = (struct place){site, context, site->first_place};
    site->first_place = place;
  }
  site->context = context;
  site->place = place;
}

static inline const struct object *object_at(struct site *site, uintptr_t address) {
  const struct object *object = &site->object;
  if (address - object->start >= object->end - object->start ||
      site->object_version != kpn1_profile.object_version)
    kpn1_profile_look_up(site, address);
  return object;
}

static struct dependence *record(const struct context *context, enum kind kind,
                                 const struct site *from, struct site *to, uintptr_t address) {
  if (kpn1_profile.checks_hints)
    kpn1_profile_check_dependence(context, kind, from, to, address);
  const char *object = object_at(to, address)->name;
  const struct member *piece = to->object.pieces ? to->object.pieces->member : NULL;
  struct dependence *known = to->dependences;
  for (; known; known = known->next_of_site)
    if (known->from == from && known->context == context && known->kind == kind &&
        known->object == object && known->piece == piece)
      return known;
  known = kpn1_profile_allocate(sizeof *known);
  *known = (struct dependence){kpn1_profile.dependences,
                               to->dependences,
                               context,
                               from,
                               to,
                               object,
                               piece,
                               kind,
                               .nearest = FAR};
  return kpn1_profile.dependences = to->dependences = known;
}

static uint64_t distance_to(const struct frame *frame, uint64_t time) {
  uint64_t distance = 1;
  while (distance < FAR && distance < frame->iteration &&
         time < frame->iterations_at[(frame->iteration - distance) % FAR])
    distance++;
  return distance;
}

/* Returns the dependence that the bytes count towards, if there is one. */
__attribute__((noinline)) static struct dependence *relate(struct site *site, enum kind kind,
                                                           uint64_t stamp, uintptr_t address) {
  const struct place *earlier = place_of(stamp);
  const struct frame *frame = &kpn1_profile.frames[kpn1_profile.depth];
  while (frame->entered_at > time_of(stamp))
    frame--;
  struct dependence *found = NULL;
  for (const struct context *ended = earlier->context;
       kind == FLOW && ended->depth > frame->context->depth; ended = ended->parent)
    found = record(ended, LIVE_OUT, earlier->site, site, address);
  if (time_of(stamp) < frame->iteration_at) {
    uint64_t distance = distance_to(frame, time_of(stamp));
    found = record(frame->context, kind, earlier->site, site, address);
    found->nearest = distance < found->nearest ? distance : found->nearest;
    found->farthest = distance > found->farthest ? distance : found->farthest;
  }
  return found;
}

__attribute__((always_inline)) static inline void
meet(struct site *site, enum kind kind, uint64_t stamp, uintptr_t address, size_t bytes) {
  uint64_t now = kpn1_profile.now;
  if (!stamp || time_of(stamp) == now)
    return;
  /* One site can lead to several objects at a time. */
  if (site->last[kind].stamp != stamp || site->last[kind].time != now ||
      kpn1_profile.checks_hints ||
      (site->last[kind].dependence &&
       address - site->object.start >= site->object.end - site->object.start)) {
    site->last[kind].dependence = relate(site, kind, stamp, address);
    site->last[kind].stamp = stamp;
    site->last[kind].time = now;
  }
  if (site->last[kind].dependence)
    site->last[kind].dependence->bytes += bytes;
}

/* Of the reads since a write only one is kept: an old one, if a write now would depend on it across
 * iterations of the outermost or the innermost loop. */
static bool is_worth_keeping(uint64_t read) {
  const struct frame *outer = &kpn1_profile.frames[1],
                     *inner = &kpn1_profile.frames[kpn1_profile.depth];
  uint64_t time = time_of(read);
  return (time >= inner->entered_at && time < inner->iteration_at) ||
         (kpn1_profile.depth && time >= outer->entered_at && time < outer->iteration_at);
}

/* A string may lack its end, as for "%.3s". */
__attribute__((noinline)) static size_t string_bytes(const char *text) {
  uintptr_t start = (uintptr_t)text, end = kpn1_profile_find(start).end;
  size_t most = end ? end - start : 4096 - start % 4096, length = text ? strnlen(text, most) : 0;
  return text ? length + (length < most) : 0;
}

__attribute__((always_inline)) static inline void touch(struct site *site, const void *start,
                                                        size_t bytes, bool writes) {
  struct profile *profile = &kpn1_profile;
  if (!begin())
    return;
  struct context *context = profile->frames[profile->depth].context;
  if (site->context != context)
    find_place(site, context);
  if (bytes == SIZE_MAX)
    bytes = string_bytes(start);
  if (profile->has_pieces && site->sources && bytes) {
    object_at(site, (uintptr_t)start + bytes - 1);
    object_at(site, (uintptr_t)start);
  }
  uint64_t stamp = profile->now << PLACE_BITS | site->place;
  for (uintptr_t address = (uintptr_t)start; bytes;) {
    size_t some = bytes;
    unsigned shift;
    struct cell *cell = kpn1_profile_cells(address, &some, &shift);
    size_t step = (size_t)1 << shift;
    for (bytes -= some; some; some -= step, address += step, cell++) {
      if (profile->checks_hints)
        kpn1_profile_check_access(site, cell, address, step, writes);
      meet(site, writes ? OUTPUT : FLOW, cell->written, address, step);
      if (writes) {
        meet(site, ANTI, cell->read, address, step);
        *cell = (struct cell){stamp, 0};
      } else if (!is_worth_keeping(cell->read)) {
        cell->read = stamp;
      }
    }
  }
  end();
}

void kpn1_profile_read(struct site *site, const void *start, size_t bytes) {
  touch(site, start, bytes, false);
}

void kpn1_profile_write(struct site *site, const void *start, size_t bytes) {
  touch(site, start, bytes, true);
}

void kpn1_profile_move(struct site *site, const void *start) {
  if (!start || !begin())
    return;
  struct object block = kpn1_profile_find((uintptr_t)start);
  end();
  touch(site, start, block.end - block.start, false);
}
