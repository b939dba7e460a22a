/* Shadow memory and the table of objects. Both follow the program's footprint. */
#include "../port.h"
#include "profile.h"
#include <stdlib.h>
#include <string.h>

enum { PAGE_BITS = 12, PAGE = 1 << PAGE_BITS, LEVEL_BITS = 18, LEVEL = 1 << LEVEL_BITS };

/* A page has a cell for each word until something touches part of one. */
enum { WORD_SHIFT = 2 };

struct page {
  unsigned shift;
  struct cell cells[];
};

/* Of a treap: in order of address, with a hash of the address as the priority. */
struct node {
  struct object object;
  struct node *lower, *higher;
};

struct memory {
  struct page ***directory;
  struct node *objects;
} kpn1_profile_memory;

void *kpn1_profile_map(size_t bytes) {
  void *start = kpn1_port_map(bytes);
  if (!start)
    kpn1_profile_fail("out of memory");
  return start;
}

void *kpn1_profile_allocate(size_t bytes) {
  void *start = calloc(1, bytes);
  if (!start)
    kpn1_profile_fail("out of memory");
  return start;
}

static struct page **entry_of(uintptr_t address) {
  struct memory *memory = &kpn1_profile_memory;
  if (!memory->directory)
    memory->directory = kpn1_profile_map(LEVEL * sizeof(void *));
  struct page ***table = &memory->directory[(address >> (PAGE_BITS + LEVEL_BITS)) % LEVEL];
  if (!*table)
    *table = kpn1_profile_map(LEVEL * sizeof(void *));
  return &(*table)[(address >> PAGE_BITS) % LEVEL];
}

__attribute__((noinline)) static struct page *refine(struct page *old, unsigned shift) {
  struct page *page = kpn1_profile_allocate(sizeof *page + (PAGE >> shift) * sizeof(struct cell));
  page->shift = shift;
  for (size_t i = 0; old && i < PAGE; i++)
    page->cells[i] = old->cells[i >> WORD_SHIFT];
  free(old);
  return page;
}

__attribute__((always_inline)) struct cell *kpn1_profile_cells(uintptr_t address, size_t *bytes,
                                                               unsigned *shift) {
  struct page **entry = entry_of(address);
  size_t offset = address % PAGE;
  if (*bytes > PAGE - offset)
    *bytes = PAGE - offset;
  unsigned needed = (offset | *bytes) % (1 << WORD_SHIFT) ? 0 : WORD_SHIFT;
  if (!*entry || (*entry)->shift > needed)
    *entry = refine(*entry, needed);
  *shift = (*entry)->shift;
  return &(*entry)->cells[offset >> *shift];
}

static void forget(uintptr_t address, size_t bytes) {
  for (size_t some; bytes; address += some, bytes -= some) {
    some = bytes < PAGE - address % PAGE ? bytes : PAGE - address % PAGE;
    unsigned shift;
    if (*entry_of(address)) {
      struct cell *cells = kpn1_profile_cells(address, &some, &shift);
      memset(cells, 0, (some >> shift) * sizeof *cells);
    }
  }
}

static uint64_t priority_of(const struct node *node) {
  const uint64_t odd = 0x9e3779b97f4a7c15, mixed = node->object.start * odd;
  return (mixed ^ mixed >> 29) * odd;
}

/* The link to an object that overlaps `key`, or a null one. */
static struct node **link_to(struct object key) {
  struct node **link = &kpn1_profile_memory.objects;
  while (*link && (key.end <= (*link)->object.start || (*link)->object.end <= key.start))
    link = key.end <= (*link)->object.start ? &(*link)->lower : &(*link)->higher;
  return link;
}

static struct object *overlapping(struct object key) {
  struct node *found = *link_to(key);
  return found ? &found->object : NULL;
}

/* The new node takes the place that its priority gives it, and divides what was there. */
static void insert(struct object object) {
  struct node *node = kpn1_profile_allocate(sizeof *node), **link = &kpn1_profile_memory.objects;
  node->object = object;
  while (*link && priority_of(*link) > priority_of(node))
    link = object.start < (*link)->object.start ? &(*link)->lower : &(*link)->higher;
  struct node **lower = &node->lower, **higher = &node->higher;
  for (struct node *rest = *link; rest;) {
    if (rest->object.start < object.start) {
      *lower = rest;
      rest = *(lower = &rest->higher);
    } else {
      *higher = rest;
      rest = *(higher = &rest->lower);
    }
  }
  *lower = *higher = NULL;
  *link = node;
}

static void unlink_node(struct node **link) {
  struct node *lower = (*link)->lower, *higher = (*link)->higher;
  while (lower && higher) {
    if (priority_of(lower) > priority_of(higher)) {
      *link = lower;
      lower = *(link = &lower->higher);
    } else {
      *link = higher;
      higher = *(link = &higher->lower);
    }
  }
  *link = lower ? lower : higher;
}

static void evict(struct object key) {
  for (struct node **link, *old; (old = *(link = link_to(key))); free(old)) {
    for (struct piece *piece; (piece = old->object.pieces); free(piece))
      old->object.pieces = piece->next;
    unlink_node(link);
    kpn1_profile.object_version++;
  }
}

struct object *kpn1_profile_record_of(uintptr_t address) {
  return overlapping((struct object){.start = address, .end = address + 1});
}

struct object kpn1_profile_find(uintptr_t address) {
  struct object *found = kpn1_profile_record_of(address);
  return found ? *found : (struct object){0};
}

/* Variables on the stack are never freed; what takes their place evicts them. */
void kpn1_profile_object(const char *name, const void *start, size_t bytes) {
  if (!start || !bytes || !begin())
    return;
  struct object new = {(uintptr_t)start, (uintptr_t)start + bytes, name, NULL};
  struct object *old = overlapping(new);
  if (!old || old->start != new.start || old->end != new.end || old->name != name || old->pieces) {
    evict(new);
    insert(new);
  }
  forget(new.start, bytes);
  end();
}

void kpn1_profile_free(const void *start) {
  if (!start || !begin())
    return;
  evict((struct object){.start = (uintptr_t)start, .end = (uintptr_t)start + 1});
  end();
}
