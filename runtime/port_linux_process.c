/* What /proc/self says of the process: its mappings, its threads and the room that it has left. */
#include "port_linux.h"

#include <string.h>
#include <sys/resource.h>

struct mappings_walk {
  bool (*visit)(const struct port_mapping *, void *);
  void *context;
};

/* START-END rwxs OFFSET MAJOR:MINOR INODE PATH */
static bool visit_mapping(char *line, void *context) {
  const struct mappings_walk *walk = context;
  struct port_mapping mapping;
  mapping.start = kpn1_parse_number(&line, 16);
  mapping.end = kpn1_parse_number(&line, 16);
  mapping.writable = line[1] == 'w';
  mapping.shared = line[3] == 's';
  line += 4;
  for (int skipped = 0; skipped < 3; skipped++)
    kpn1_parse_number(&line, 16);
  mapping.inode = kpn1_parse_number(&line, 10);
  mapping.is_device = !strncmp(line + strspn(line, " "), "/dev/", 5);
  return walk->visit(&mapping, walk->context);
}

bool kpn1_port_mappings(bool (*visit)(const struct port_mapping *, void *), void *context) {
  return kpn1_read_lines("/proc/self/maps", visit_mapping, &(struct mappings_walk){visit, context});
}

struct status_field {
  const char *label;
  uint64_t value;
};

static bool match_field(char *line, void *context) {
  struct status_field *field = context;
  size_t length = strlen(field->label);
  if (strncmp(line, field->label, length))
    return true;
  line += length;
  field->value = kpn1_parse_number(&line, 10);
  return false;
}

uint64_t kpn1_process_status(const char *label) {
  struct status_field field = {label, UINT64_MAX};
  kpn1_read_lines("/proc/self/status", match_field, &field);
  return field.value;
}

_Atomic bool kpn1_has_started_thread;

bool kpn1_port_has_had_threads(void) {
  return &__libc_single_threaded
             ? !__libc_single_threaded
             : atomic_load_explicit(&kpn1_has_started_thread, memory_order_relaxed);
}

WEAK void __tsan_init(void);

uint64_t kpn1_port_threads(void) {
  if (&__libc_single_threaded && __libc_single_threaded)
    return 1;
  /* ThreadSanitizer starts one of its own along with the program's first. */
  return kpn1_process_status("Threads:") - (__tsan_init != NULL);
}

static uint64_t left_of(int resource, const char *kibibytes_used) {
  uint64_t limit = kpn1_kernel_limit(resource);
  return limit == UINT64_MAX ? limit
                             : limit - min(times(kpn1_process_status(kibibytes_used), 1024), limit);
}

uint64_t kpn1_port_headroom(void) {
  return min(left_of(RLIMIT_AS, "VmSize:"), left_of(RLIMIT_DATA, "VmData:"));
}
