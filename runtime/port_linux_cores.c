/* How many cores Linux lets this process use. */
#include "port_linux.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

unsigned kpn1_port_cores(void) {
  unsigned char mask[1024];
  long bytes = KERNEL(sched_getaffinity, 0, sizeof mask, mask);
  unsigned cores = 0;
  for (long i = 0; i < bytes; i++)
    cores += __builtin_popcount(mask[i]);
  return max(cores, 1);
}

unsigned kpn1_port_own_core(void) {
  unsigned core = UINT_MAX;
  KERNEL(getcpu, &core, NULL, NULL);
  return core;
}

void kpn1_port_avoid_core(unsigned core) {
  unsigned long mask[128];
  enum { BITS = 8 * sizeof *mask };
  long bytes = kpn1_port_own_core() == core ? KERNEL(sched_getaffinity, 0, sizeof mask, mask) : 0;
  if (bytes <= 0 || core >= 8 * (unsigned long)bytes)
    return;
  /* The first call moves it, and the second gives the choice back to the kernel. */
  for (int round = 0; round < 2; round++) {
    mask[core / BITS] ^= 1ul << core % BITS;
    KERNEL(sched_setaffinity, 0, bytes, mask);
  }
}

enum { TEXT_BYTES = 64 };

static bool keep_line(char *line, void *text) {
  strncat(text, line, TEXT_BYTES - 1);
  return false;
}

/* Returns `text` with the file's first line in it, or empty if the file cannot be read. */
static char *read_text(const char *directory, const char *name, char text[TEXT_BYTES]) {
  char path[640];
  snprintf(path, sizeof path, "%s/%s", directory, name);
  *text = 0;
  kpn1_read_lines(path, keep_line, text);
  return text;
}

/* No quota is "max" in version 2 and -1 in version 1. */
static unsigned quota_of_group(const char *directory, bool version2) {
  char text[TEXT_BYTES];
  char *rest = read_text(directory, version2 ? "cpu.max" : "cpu.cfs_quota_us", text);
  uint64_t quota = kpn1_parse_number(&rest, 10);
  if (quota == 0)
    return UINT_MAX;
  if (!version2)
    rest = read_text(directory, "cpu.cfs_period_us", text);
  uint64_t period = kpn1_parse_number(&rest, 10);
  return period == 0 ? UINT_MAX : clamp((quota + period / 2) / period, 1, UINT_MAX);
}

/* Every ancestor limits a group. Walking up also finds a container's own group, which is mounted
 * as the root whatever path the kernel reports. */
static unsigned quota_of_path(const char *group, bool version2) {
  const char *root = version2 ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu";
  char directory[512];
  snprintf(directory, sizeof directory, "%s%s", root, *group && group[1] ? group : "");
  unsigned quota = UINT_MAX;
  for (; strlen(directory) >= strlen(root); *strrchr(directory, '/') = 0)
    quota = min(quota, quota_of_group(directory, version2));
  return quota;
}

static bool lists_cpu(const char *controllers) {
  for (const char *at = controllers; (at = strstr(at, "cpu")); at += 3)
    if ((at == controllers || at[-1] == ',') && (at[3] == 0 || at[3] == ','))
      return true;
  return false;
}

/* Each line is ID:CONTROLLERS:PATH, with no controllers in version 2. */
static bool apply_group(char *line, void *context) {
  unsigned *quota = context;
  char *controllers = strchr(line, ':');
  char *group = controllers ? strchr(++controllers, ':') : NULL;
  if (!group)
    return true;
  *group++ = 0;
  if (!*controllers || lists_cpu(controllers))
    *quota = min(*quota, quota_of_path(group, !*controllers));
  return true;
}

unsigned kpn1_port_core_quota(void) {
  unsigned quota = UINT_MAX;
  kpn1_read_lines("/proc/self/cgroup", apply_group, &quota);
  return quota;
}

/* The list has the form 0-3,8,10-11. */
static bool count_listed(char *list, void *count) {
  while (*list) {
    uint64_t first = kpn1_parse_number(&list, 10);
    *(uint64_t *)count += list[-1] == '-' ? kpn1_parse_number(&list, 10) - first + 1 : 1;
  }
  return false;
}

/* The fourth field of /proc/loadavg is RUNNABLE/EXISTING, over the whole machine. It says nothing
 * of a thread that is kept to some of the cores. */
bool kpn1_port_is_saturated(void) {
  char text[TEXT_BYTES], *field = strchr(read_text("/proc", "loadavg", text), '/');
  while (field && field > text && field[-1] != ' ')
    field--;
  uint64_t cores = kpn1_port_cores(), online = 0;
  if (!field || kpn1_parse_number(&field, 10) <= cores)
    return false;
  return !kpn1_read_lines("/sys/devices/system/cpu/online", count_listed, &online) ||
         online == cores;
}
