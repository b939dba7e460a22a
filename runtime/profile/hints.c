/* Checks hints as the program runs, and ends it at the first that is false. */
#define _GNU_SOURCE
#include "profile.h"
#include <stdlib.h>

/* Of `Kind` in pass/hints. */
enum { SCRATCH = 0, DISJOINT = 1, FIFO = 3, CARVED = 8, NO_ABORT = 9 };

enum { MOST_ALLOWANCES = 64 };

struct rule {
  struct rule *next;
  struct hint *hint;
  const char *loop;
};

struct allowance {
  uintptr_t start, bytes;
  bool writes;
};

/* The latest value of a variable of a `carved` hint. */
struct carving {
  struct carving *next;
  const struct hint *hint;
  size_t side;
  uintptr_t start;
};

struct subject {
  struct subject *next;
  const struct hint *hint;
  const char *name;
};

struct checks {
  struct rule *rules;
  struct subject *subjects;
  struct carving *carvings;
  /* Of hinted calls within each other, only the outermost is checked. */
  size_t calls, allowance_count;
  struct hint *confined;
  const struct site *call;
  uintptr_t stack;
  struct allowance allowances[MOST_ALLOWANCES];
} kpn1_profile_checks;

static _Noreturn void breach(const struct hint *hint, enum kind kind, const struct frame *frame,
                             const struct site *from, const struct site *to, uintptr_t address) {
  kpn1_profile_save(&(struct breach){hint, kind, frame ? frame->iteration : 0, from, to,
                                     kpn1_profile_find(address).name});
  _Exit(1);
}

void kpn1_profile_hint(struct hint *hint, size_t kind, const char *loop) {
  struct rule *rule = kpn1_profile_allocate(sizeof *rule);
  *rule = (struct rule){kpn1_profile_checks.rules, hint, loop};
  kpn1_profile_checks.rules = rule;
  hint->kind = kind;
  kpn1_profile.checks_hints = true;
}

void kpn1_profile_mark(struct hint *hint, const void *start, size_t bytes) {
  hint->is_whole = !bytes;
  hint->start = (uintptr_t)start;
  hint->end = hint->start + bytes;
}

void kpn1_profile_subject(struct hint *hint, const char *name) {
  struct subject *subject = kpn1_profile_allocate(sizeof *subject);
  *subject = (struct subject){kpn1_profile_checks.subjects, hint, name};
  kpn1_profile_checks.subjects = subject;
}

static struct carving *carving_of(const struct hint *hint, size_t side) {
  struct carving *it = kpn1_profile_checks.carvings;
  while (it && (it->hint != hint || it->side != side))
    it = it->next;
  return it;
}

void kpn1_profile_carve(struct hint *hint, size_t side, const void *start) {
  if (!begin())
    return;
  struct carving *own = carving_of(hint, side);
  if (!own) {
    own = kpn1_profile_allocate(sizeof *own);
    *own = (struct carving){kpn1_profile_checks.carvings, hint, side, 0};
    kpn1_profile_checks.carvings = own;
  }
  own->start = (uintptr_t)start;
  end();
}

static uintptr_t end_of(const struct carving *own) {
  uintptr_t end = UINTPTR_MAX;
  for (const struct carving *it = kpn1_profile_checks.carvings; it; it = it->next)
    if (it->hint == own->hint && it->start > own->start && it->start < end)
      end = it->start;
  return end;
}

/* A variable may be marked before its lifetime starts, so its object is looked up only now. */
static bool is_about(const struct hint *hint, uintptr_t address) {
  for (const struct subject *it = kpn1_profile_checks.subjects; it; it = it->next)
    if (it->hint == hint && it->name == kpn1_profile_find(address).name)
      return true;
  struct object bytes = {.start = hint->start, .end = hint->end};
  if (hint->is_whole)
    bytes = kpn1_profile_find(hint->start);
  for (const struct carving *it = kpn1_profile_checks.carvings; it; it = it->next)
    if (it->start == hint->start && (address < it->start || address >= end_of(it)))
      return false;
  return address >= bytes.start && address < bytes.end;
}

void kpn1_profile_side(struct site *site, struct hint *hint, size_t side) {
  struct side *own = kpn1_profile_allocate(sizeof *own);
  *own = (struct side){site->sides, hint, side};
  site->sides = own;
}

void kpn1_profile_check_dependence(const struct context *context, enum kind kind,
                                   const struct site *from, const struct site *to,
                                   uintptr_t address) {
  size_t forbids = kind == FLOW || kind == LIVE_OUT ? SCRATCH : FIFO;
  for (const struct rule *rule = kpn1_profile_checks.rules; rule; rule = rule->next)
    if (rule->loop == context->loop && rule->hint->kind == forbids && is_about(rule->hint, address))
      breach(rule->hint, kind, kind == LIVE_OUT ? NULL : frame_of(rule->loop), from, to, address);
}

static const struct side *side_in(const struct site *site, const struct hint *hint) {
  const struct side *side = site->sides;
  while (side && side->hint != hint)
    side = side->next;
  return side;
}

static void check_sides(const struct rule *rule, const struct frame *frame, const struct site *site,
                        enum kind kind, uint64_t stamp, uintptr_t address) {
  if (time_of(stamp) < frame->entered_at)
    return;
  const struct site *earlier = place_of(stamp)->site;
  const struct side *own = side_in(site, rule->hint), *other = side_in(earlier, rule->hint);
  if (own && other && own->side != other->side)
    breach(rule->hint, kind, frame, earlier, site, address);
}

static bool strays(const struct site *site, const struct hint *hint, uintptr_t address) {
  bool is_carved = false;
  for (const struct side *it = site->sides; it; it = it->next) {
    const struct carving *own = it->hint == hint ? carving_of(hint, it->side) : NULL;
    if (own && own->start && address >= own->start && address < end_of(own))
      return false;
    /* A function may be given pointers into other objects too. */
    is_carved |= own && kpn1_profile_record_of(own->start) == kpn1_profile_record_of(address);
  }
  return is_carved;
}

static bool is_allowed(const struct checks *checks, uintptr_t address, size_t bytes, bool writes) {
  /* The callee's own variables, on a stack that grows downwards. */
  if (address > (uintptr_t)__builtin_frame_address(0) && address < checks->stack)
    return true;
  for (size_t i = 0; i < checks->allowance_count; i++) {
    const struct allowance *it = &checks->allowances[i];
    if (it->writes == writes && address >= it->start && address + bytes <= it->start + it->bytes)
      return true;
  }
  return false;
}

void kpn1_profile_check_access(const struct site *site, const struct cell *cell, uintptr_t address,
                               size_t bytes, bool writes) {
  struct checks *checks = &kpn1_profile_checks;
  if (checks->calls) {
    checks->confined->is_checked = true;
    if (!is_allowed(checks, address, bytes, writes))
      breach(checks->confined, NO_KIND, NULL, checks->call, site, address);
  }
  for (const struct rule *rule = checks->rules; rule; rule = rule->next) {
    struct hint *hint = rule->hint;
    const struct frame *frame = frame_of(rule->loop);
    if (!frame)
      continue;
    if (hint->kind == DISJOINT) {
      hint->is_checked |= side_in(site, hint) != NULL;
      check_sides(rule, frame, site, writes ? OUTPUT : FLOW, cell->written, address);
      check_sides(rule, frame, site, ANTI, writes ? cell->read : 0, address);
    } else if (hint->kind == CARVED) {
      hint->is_checked |= side_in(site, hint) != NULL;
      if (strays(site, hint, address))
        breach(hint, STRAY, frame, site, site, address);
    } else if (!hint->is_checked) {
      hint->is_checked = (hint->kind != SCRATCH && hint->kind != FIFO) || is_about(hint, address);
    }
  }
}

void kpn1_profile_confine(struct hint *hint, struct site *site) {
  struct checks *checks = &kpn1_profile_checks;
  if (!begin())
    return;
  kpn1_profile.checks_hints = true;
  if (checks->calls++ == 0) {
    checks->confined = hint;
    checks->call = site;
    /* The callee's frame starts where this one does, which is two words above on most targets. */
    checks->stack = (uintptr_t)__builtin_frame_address(0) + 2 * sizeof(void *);
    checks->allowance_count = 0;
  }
  end();
}

void kpn1_profile_allow(const void *start, size_t bytes, size_t writes) {
  struct checks *checks = &kpn1_profile_checks;
  if (!begin())
    return;
  /* An array that is declared with no length. */
  if (!bytes && kpn1_profile_find((uintptr_t)start).start == (uintptr_t)start)
    bytes = kpn1_profile_find((uintptr_t)start).end - (uintptr_t)start;
  if (checks->allowance_count == MOST_ALLOWANCES)
    kpn1_profile_fail("a hint lists too much");
  if (checks->calls == 1)
    checks->allowances[checks->allowance_count++] =
        (struct allowance){(uintptr_t)start, bytes, writes};
  end();
}

void kpn1_profile_release(void) {
  if (!begin())
    return;
  kpn1_profile_checks.calls--;
  end();
}

void kpn1_profile_outside(struct site *site) {
  const struct checks *checks = &kpn1_profile_checks;
  if (!begin())
    return;
  if (checks->calls)
    breach(checks->confined, NO_KIND, NULL, checks->call, site, 0);
  end();
}

void kpn1_profile_abort(struct site *site) {
  if (!begin())
    return;
  for (const struct rule *rule = kpn1_profile_checks.rules; rule; rule = rule->next)
    if (rule->hint->kind == NO_ABORT && frame_of(rule->loop))
      breach(rule->hint, ABORT, frame_of(rule->loop), site, site, 0);
  end();
}
