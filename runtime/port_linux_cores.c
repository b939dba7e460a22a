/* How many cores Linux lets this process use. */
#include "port_linux.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

unsigned kpn1_port_cores(void) {
  unsigned char mask[1024];
  long bytes = syscall(SYS_sched_getaffinity, 0, sizeof mask, mask);
  unsigned cores = 0;
  for (long i = 0; i < bytes; i++)
    cores += __builtin_popcount(mask[i]);
  return max(cores, 1);
}

/* Leaves `text` empty if the file cannot be read. */
static void read_text(const char *directory, const char *name, char *text, size_t room) {
  char path[640];
  snprintf(path, sizeof path, "%s/%s", directory, name);
  long bytes = 0, fd = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
  if (fd >= 0) {
    bytes = syscall(SYS_read, fd, text, room - 1);
    syscall(SYS_close, fd);
  }
  text[bytes > 0 ? bytes : 0] = 0;
}

/* No quota is "max" in version 2 and -1 in version 1. */
static unsigned quota_of_group(const char *directory, bool version2) {
  char text[64], *rest;
  read_text(directory, version2 ? "cpu.max" : "cpu.cfs_quota_us", text, sizeof text);
  long long quota = strtoll(text, &rest, 10);
  if (quota <= 0)
    return UINT_MAX;
  if (!version2)
    read_text(directory, "cpu.cfs_period_us", rest = text, sizeof text);
  long long period = strtoll(rest, NULL, 10);
  return period <= 0 ? UINT_MAX : clamp((quota + period / 2) / period, 1, UINT_MAX);
}

/* Every ancestor limits a group. Walking up also finds a container's own group, which is mounted
 * as the root whatever path the kernel reports. */
static unsigned quota_of_path(const char *group, bool version2) {
  const char *root = version2 ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu";
  char directory[512];
  snprintf(directory, sizeof directory, "%s%s", root, strcmp(group, "/") ? group : "");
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

unsigned kpn1_port_core_quota(void) {
  char text[4096];
  read_text("/proc/self", "cgroup", text, sizeof text);
  unsigned quota = UINT_MAX;
  /* Each line is ID:CONTROLLERS:PATH, with no controllers in version 2. */
  for (char *line = text, *end; (end = strchr(line, '\n')); line = end + 1) {
    *end = 0;
    char *controllers = strchr(line, ':');
    char *group = controllers ? strchr(++controllers, ':') : NULL;
    if (!group)
      continue;
    *group++ = 0;
    if (!*controllers || lists_cpu(controllers))
      quota = min(quota, quota_of_path(group, !*controllers));
  }
  return quota;
}

/* The fourth field of /proc/loadavg is RUNNABLE/EXISTING, over the whole machine. It says nothing
 * of a thread that is kept to some of the cores. */
bool kpn1_port_is_saturated(void) {
  char text[128];
  read_text("/proc", "loadavg", text, sizeof text);
  long runnable, cores = sysconf(_SC_NPROCESSORS_ONLN);
  return sscanf(text, "%*s %*s %*s %ld", &runnable) == 1 && runnable > cores &&
         (long)kpn1_port_cores() == cores;
}
