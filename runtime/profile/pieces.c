/* Finds the buffers that are carved from one object. A member starts a piece for as long as it
 * points to one place in the object, and nothing reaches another piece through it. */
#include "profile.h"
#include <stdlib.h>

void kpn1_profile_through(struct site *site, struct member *member) {
  struct source *source = kpn1_profile_allocate(sizeof *source);
  *source = (struct source){site->sources, member};
  site->sources = source;
}

static void discard(struct member *member) {
  member->is_no_piece = true;
  kpn1_profile.object_version++;
}

static void add_piece(struct object *object, struct member *member, uintptr_t start) {
  for (const struct piece *piece = object->pieces; piece; piece = piece->next) {
    if (piece->member->is_no_piece || (piece->member != member && piece->start != start))
      continue;
    /* A cursor, or a second name. */
    if (piece->member != member || piece->start != start)
      discard(member);
    return;
  }
  struct piece **link = &object->pieces;
  while (*link && (*link)->start < start)
    link = &(*link)->next;
  struct piece *piece = kpn1_profile_allocate(sizeof *piece);
  *piece = (struct piece){*link, member, start};
  *link = piece;
  kpn1_profile.has_pieces |= object->pieces->next != NULL;
  kpn1_profile.object_version++;
}

void kpn1_profile_member(struct member *member, const char *name, const void *pointer) {
  uintptr_t start = (uintptr_t)pointer;
  bool is_known = member->pointer == start && member->object_version == kpn1_profile.object_version;
  if (member->is_no_piece || is_known || !begin())
    return;
  struct object *object = kpn1_profile_record_of(start);
  if (object && object->name) {
    if (!member->name) {
      *member = (struct member){.next = kpn1_profile.members, .name = name, .object = object->name};
      kpn1_profile.members = member;
    }
    if (member->object == object->name)
      add_piece(object, member, start);
    else
      discard(member);
  }
  member->pointer = start;
  member->object_version = kpn1_profile.object_version;
  end();
}

static struct object piece_at(uintptr_t address) {
  struct object object = kpn1_profile_find(address);
  struct piece *piece = object.pieces;
  for (object.pieces = NULL; piece && address < object.end; piece = piece->next) {
    if (piece->member->is_no_piece)
      continue;
    if (piece->start > address) {
      object.end = piece->start;
      break;
    }
    object.start = piece->start;
    object.pieces = piece;
  }
  return object;
}

void kpn1_profile_look_up(struct site *site, uintptr_t address) {
  site->object = piece_at(address);
  for (enum kind kind = FLOW; kind < LIVE_OUT; kind++)
    site->last[kind].stamp = 0;
  bool is_own = false;
  for (const struct source *it = site->sources; it; it = it->next)
    is_own |= site->object.pieces && site->object.pieces->member == it->member;
  for (const struct source *it = site->sources; it && !is_own; it = it->next)
    if (site->object.name && it->member->object == site->object.name && !it->member->is_no_piece) {
      discard(it->member);
      site->object = piece_at(address);
    }
  site->object_version = kpn1_profile.object_version;
}
