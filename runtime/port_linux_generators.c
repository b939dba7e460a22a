/* The state of libc's generators, which only setstate and seed48 reveal. */
#include "port_linux.h"

#include <string.h>

static struct {
  char *(*setstate)(char *);
  unsigned short *(*seed48)(unsigned short *);
  long (*nrand48)(unsigned short *);
} libc;

static uint64_t successor(unsigned short of) {
  unsigned short seed[3] = {of};
  libc.nrand48(seed);
  return (uint64_t)seed[2] << 32 | (uint64_t)seed[1] << 16 | seed[0];
}

/* seed48 would reset the multiplier and the addend that lcong48 has set. */
static bool has_standard_recurrence(void) {
  const uint64_t multiplier = 0x5deece66d, addend = 0xb;
  return successor(0) == addend && successor(1) == multiplier + addend;
}

bool kpn1_port_can_mark_generators(void) {
  if (!libc.setstate) {
    libc.setstate = kpn1_find_in_libc("setstate");
    libc.seed48 = kpn1_find_in_libc("seed48");
    libc.nrand48 = kpn1_find_in_libc("nrand48");
  }
  return libc.setstate && libc.seed48 && libc.nrand48 && has_standard_recurrence();
}

/* On leaving a table, setstate writes its kind and its position into the first word. */
static char *leave_table(int32_t stand_in[2]) { return libc.setstate((char *)stand_in); }

static size_t table_bytes(const void *table) {
  static const size_t of_kind[] = {8, 32, 64, 128, 256};
  uint32_t first;
  memcpy(&first, table, sizeof first);
  return of_kind[first % (sizeof of_kind / sizeof *of_kind)];
}

void kpn1_port_mark_generators(struct port_generators *mark) {
  int32_t stand_in[2] = {0};
  char *table = leave_table(stand_in);
  memcpy(mark->table, table, table_bytes(table));
  libc.setstate(table);
  memcpy(mark->seed, libc.seed48((unsigned short[3]){0}), sizeof mark->seed);
  libc.seed48(mark->seed);
}

void kpn1_port_rewind_generators(struct port_generators *mark) {
  int32_t stand_in[2] = {0};
  char *table = leave_table(stand_in);
  memcpy(table, mark->table, table_bytes(mark->table));
  libc.setstate(table);
  libc.seed48(mark->seed);
}
