/* The state of libc's generators: the table behind rand and random, and the seed behind drand48 and
 * its kin. Each is touched only for a task that draws from it, as a table may have been freed. */
#include "port_linux.h"

#include <string.h>

static struct {
  char *(*setstate)(char *);
  void (*lcong48)(unsigned short *);
  long (*nrand48)(unsigned short *);
  double (*drand48)(void);
} libc;

/* ---- The table ---- */

/* On leaving a table, setstate writes its kind and its position into the first word. */
static char *leave_table(int32_t stand_in[2]) { return libc.setstate((char *)stand_in); }

static size_t table_bytes(const void *table) {
  static const size_t of_kind[] = {8, 32, 64, 128, 256};
  uint32_t first;
  memcpy(&first, table, sizeof first);
  return of_kind[first % (sizeof of_kind / sizeof *of_kind)];
}

/* ---- The seed: seed48 would overwrite the buffer that it last returned to the program ---- */

static const uint64_t multiplier = 0x5deece66d, inverse = 0xdfe05bcb1365, addend = 0xb;

static uint64_t successor(unsigned short of) {
  unsigned short seed[3] = {of};
  libc.nrand48(seed);
  return (uint64_t)seed[2] << 32 | (uint64_t)seed[1] << 16 | seed[0];
}

static bool has_standard_recurrence(void) {
  return successor(0) == addend && successor(1) == multiplier + addend;
}

static void set_seed(uint64_t seed) {
  libc.lcong48((unsigned short[7]){seed, seed >> 16, seed >> 32, (unsigned short)multiplier,
                                   (unsigned short)(multiplier >> 16), multiplier >> 32, addend});
}

/* A draw shows all 48 bits of the next seed, without rounding. */
static uint64_t take_seed(void) { return ((int64_t)(libc.drand48() * 0x1p48) - addend) * inverse; }

bool kpn1_port_can_mark_generators(kpn_word flags) {
  /* musl lays its table out otherwise, and its rand has a seed that nothing reveals. */
  if (!libc.setstate && is_glibc()) {
    libc.setstate = kpn1_find_in_libc("setstate");
    libc.lcong48 = kpn1_find_in_libc("lcong48");
    libc.nrand48 = kpn1_find_in_libc("nrand48");
    libc.drand48 = kpn1_find_in_libc("drand48");
  }
  return libc.setstate && libc.lcong48 && libc.nrand48 && libc.drand48 &&
         (!(flags & KPN_TASK_DRAWS_FROM_SEED) || has_standard_recurrence());
}

void kpn1_port_mark_generators(struct port_generators *mark, kpn_word flags) {
  if (flags & KPN_TASK_DRAWS_FROM_TABLE) {
    int32_t stand_in[2] = {0};
    char *table = leave_table(stand_in);
    memcpy(mark->table, table, table_bytes(table));
    libc.setstate(table);
  }
  if (flags & KPN_TASK_DRAWS_FROM_SEED)
    set_seed(mark->seed = take_seed());
}

void kpn1_port_rewind_generators(const struct port_generators *mark, kpn_word flags) {
  if (flags & KPN_TASK_DRAWS_FROM_TABLE) {
    int32_t stand_in[2] = {0};
    char *table = leave_table(stand_in);
    memcpy(table, mark->table, table_bytes(mark->table));
    libc.setstate(table);
  }
  if (flags & KPN_TASK_DRAWS_FROM_SEED)
    set_seed(mark->seed);
}
