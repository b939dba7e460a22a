/* Finds a function in one particular shared object, so that the program's own cannot take its
 * place. `dlsym` would not do, being a free name itself. */
#include "port_linux.h"

#include <link.h>
#include <string.h>

enum { VERSION_IS_OLD = 0x8000 };

struct symbols {
  uintptr_t bias;
  const ElfW(Sym) * table;
  const char *names;
  size_t names_bytes;
  const uint16_t *versions;
  const uint32_t *hash, *gnu_hash;
};

static struct symbols symbols_of(uintptr_t bias, const ElfW(Dyn) * entry) {
  struct symbols symbols = {.bias = bias};
  for (; entry->d_tag != DT_NULL; entry++) {
    /* The loader has added the bias only where it could write the entry. */
    void *address = (void *)(entry->d_un.d_ptr + (entry->d_un.d_ptr < bias ? bias : 0));
    if (entry->d_tag == DT_SYMTAB)
      symbols.table = address;
    else if (entry->d_tag == DT_STRTAB)
      symbols.names = address;
    else if (entry->d_tag == DT_STRSZ)
      symbols.names_bytes = entry->d_un.d_val;
    else if (entry->d_tag == DT_VERSYM)
      symbols.versions = address;
    else if (entry->d_tag == DT_HASH)
      symbols.hash = address;
    else if (entry->d_tag == DT_GNU_HASH)
      symbols.gnu_hash = address;
  }
  return symbols;
}

static void *definition_at(const struct symbols *symbols, uint32_t index, const char *name) {
  const ElfW(Sym) *symbol = &symbols->table[index];
  int type = ELF32_ST_TYPE(symbol->st_info);
  if ((type != STT_FUNC && type != STT_OBJECT) || symbol->st_shndx == SHN_UNDEF ||
      (symbols->versions && symbols->versions[index] & VERSION_IS_OLD) ||
      strcmp(symbols->names + symbol->st_name, name))
    return NULL;
  return (void *)(symbols->bias + symbol->st_value);
}

/* After four words and a filter come the buckets, and then a word for each hashed symbol, which is
 * odd at the end of a bucket. */
static void *find_hashed(const struct symbols *symbols, const char *name) {
  const uint32_t *header = symbols->gnu_hash;
  const uint32_t *buckets = header + 4 + header[2] * (sizeof(uintptr_t) / sizeof *header);
  const uint32_t *chains = buckets + header[0];
  uint32_t hash = 5381;
  for (const char *at = name; *at; at++)
    hash = hash * 33 + (unsigned char)*at;
  for (uint32_t index = buckets[hash % header[0]]; index; index++) {
    void *function = definition_at(symbols, index, name);
    if (function || chains[index - header[1]] & 1)
      return function;
  }
  return NULL;
}

static void *find(uintptr_t bias, const ElfW(Dyn) * dynamic, const char *name) {
  struct symbols symbols = symbols_of(bias, dynamic);
  if (symbols.gnu_hash)
    return find_hashed(&symbols, name);
  void *function = NULL;
  for (uint32_t index = 0; symbols.hash && !function && index < symbols.hash[1]; index++)
    function = definition_at(&symbols, index, name);
  return function;
}

void *kpn1_find_in_vdso(const char *name) {
  uintptr_t start = kpn1_auxiliary(AT_SYSINFO_EHDR);
  const ElfW(Ehdr) *header = (void *)start;
  for (unsigned i = 0; header && i < header->e_phnum; i++) {
    const ElfW(Phdr) *segment = (const ElfW(Phdr) *)(start + header->e_phoff) + i;
    if (segment->p_type == PT_DYNAMIC)
      return find(start + segment->p_offset - segment->p_vaddr, (void *)(start + segment->p_offset),
                  name);
  }
  return NULL;
}

/* An object's code lies between its start and its dynamic section. */
static bool has_code(const struct link_map *object, const void *code) {
  return object->l_addr <= (uintptr_t)code && (uintptr_t)code < (uintptr_t)object->l_ld;
}

/* What glibc and musl keep for debuggers. */
extern WEAK struct r_debug _r_debug, *_dl_debug_addr;

static const struct link_map *first_object(void) {
  const struct r_debug *list = &_dl_debug_addr ? _dl_debug_addr : &_r_debug;
  return list ? list->r_map : NULL;
}

/* The program heads the list, and libc comes before anything that another thread could be
 * unloading. */
static const struct link_map *shared_libc(void) {
  for (const struct link_map *object = first_object(); object; object = object->l_next)
    if (has_code(object, _pthread_cleanup_push))
      return object->l_prev ? object : NULL;
  return NULL;
}

void *kpn1_find_in_libc(const char *name) {
  const struct link_map *libc = shared_libc();
  return libc ? find(libc->l_addr, libc->l_ld, name) : NULL;
}

bool kpn1_port_is_in_libc(const void *function) {
  const struct link_map *libc = shared_libc();
  return libc && has_code(libc, function);
}

bool kpn1_is_imported(const char *ending) {
  const struct link_map *libc = shared_libc();
  size_t length = strlen(ending);
  for (const struct link_map *object = first_object(); libc && object; object = object->l_next) {
    struct symbols symbols = symbols_of(object->l_addr, object->l_ld);
    const char *end = symbols.names + symbols.names_bytes;
    for (const char *name = symbols.names; object != libc && name < end; name++) {
      size_t own_length = strlen(name);
      name += own_length;
      if (own_length >= length && !memcmp(name - length, ending, length))
        return true;
    }
  }
  return false;
}
