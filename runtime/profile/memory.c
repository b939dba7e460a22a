/* Shadow memory and the table of objects. Both follow the program's footprint. */
#define _GNU_SOURCE
#include "profile.h"
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE_BITS = 12, PAGE = 1 << PAGE_BITS, LEVEL_BITS = 18, LEVEL = 1 << LEVEL_BITS };

/* A page has a cell for each word until something touches part of one. */
enum { WORD_SHIFT = 2 };

struct page {
  unsigned shift;
  struct cell cells[];
};

struct memory {
  struct page ***directory;
  void *objects; /* a tree for tsearch */
} kpn1_profile_memory;

void *kpn1_profile_map(size_t bytes) {
  int kind = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  void *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, kind, -1, 0);
  if (start == MAP_FAILED)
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

/* Objects that overlap count as equal. */
static int compare(const void *first, const void *second) {
  const struct object *a = first, *b = second;
  return a->end <= b->start ? -1 : b->end <= a->start;
}

static struct object *overlapping(struct object key) {
  struct object **found = tfind(&key, &kpn1_profile_memory.objects, compare);
  return found ? *found : NULL;
}

static void evict(struct object key) {
  for (struct object *old; (old = overlapping(key)); free(old)) {
    for (struct piece *piece; (piece = old->pieces); free(piece))
      old->pieces = piece->next;
    tdelete(old, &kpn1_profile_memory.objects, compare);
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
  if (!old || memcmp(old, &new, sizeof new)) {
    evict(new);
    struct object *kept = memcpy(kpn1_profile_allocate(sizeof new), &new, sizeof new);
    if (!tsearch(kept, &kpn1_profile_memory.objects, compare))
      kpn1_profile_fail("out of memory");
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
