/* Time, memory and small files on Linux. */
#include "port_linux.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

#ifdef __aarch64__
#define VDSO_CLOCK "__kernel_clock_gettime"
#else
#define VDSO_CLOCK "__vdso_clock_gettime"
#endif

typedef int clock_reader(clockid_t, struct kernel_time *);
_Atomic(clock_reader *) kpn1_clock_reader;

static int ask_kernel_for_time(clockid_t clock, struct kernel_time *now) {
  return KERNEL(clock_gettime, clock, now);
}

static uint64_t read_clock(clockid_t clock) {
  clock_reader *reader = atomic_load_explicit(&kpn1_clock_reader, memory_order_relaxed);
  if (!reader) {
    int saved_errno = errno;
    if (!(reader = kpn1_find_in_vdso(VDSO_CLOCK)))
      reader = ask_kernel_for_time;
    errno = saved_errno;
    atomic_store_explicit(&kpn1_clock_reader, reader, memory_order_relaxed);
  }
  struct kernel_time now = {0};
  reader(clock, &now);
  return (uint64_t)now.seconds * 1000000000 + now.nanoseconds;
}

uint64_t kpn1_port_now(void) { return read_clock(CLOCK_MONOTONIC); }
uint64_t kpn1_port_thread_time(void) { return read_clock(CLOCK_THREAD_CPUTIME_ID); }

bool kpn1_port_sleep(_Atomic uint32_t *word, uint32_t expected, uint64_t ns) {
  struct kernel_time timeout = {ns / 1000000000, ns % 1000000000};
  return KERNEL(futex, word, FUTEX_WAIT_PRIVATE, expected, ns == PORT_FOREVER ? NULL : &timeout) !=
         -ETIMEDOUT;
}

void kpn1_port_wake(_Atomic uint32_t *word, int sleepers) {
  KERNEL(futex, word, FUTEX_WAKE_PRIVATE, sleepers);
}

void kpn1_port_yield(void) { KERNEL(sched_yield, 0); }

void *kpn1_port_map(size_t bytes) {
  void *start = kpn1_kernel_map(bytes, MAP_PRIVATE);
  /* Huge pages would make the sparse parts of a slot cost real memory. */
  if (start)
    KERNEL(madvise, start, bytes, MADV_NOHUGEPAGE);
  return start;
}

void kpn1_port_unmap(void *start, size_t bytes) { KERNEL(munmap, start, bytes); }

size_t kpn1_port_touched(const void *start, size_t bytes) {
  size_t page = kpn1_auxiliary(AT_PAGESZ), touched = 0;
  uintptr_t end = (uintptr_t)start + bytes;
  unsigned char resident[1024];
  for (uintptr_t at = (uintptr_t)start & -page; at < end; at += sizeof resident * page) {
    size_t pages = min((end - at + page - 1) / page, sizeof resident);
    if (KERNEL(mincore, at, pages * page, resident))
      return bytes;
    for (size_t i = 0; i < pages; i++)
      touched += (resident[i] & 1) * page;
  }
  return touched;
}

/* Moving no waiters from a futex to itself makes the kernel load the word and do nothing else. */
static bool page_is_readable(uintptr_t page) {
  long result = KERNEL(futex, page, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, page, 0);
  return result >= 0 || result == -EAGAIN;
}

struct probe {
  uintptr_t next, last; /* the first page that is not yet known to be readable, and the last */
  bool done;
};

/* A mapping has one protection, but its file may end before it does. So its last page tells. */
static bool probe_mapping(const struct port_mapping *mapping, void *context) {
  struct probe *probe = context;
  if (mapping->end <= probe->next)
    return true;
  uintptr_t last = min(probe->last, mapping->end - kpn1_auxiliary(AT_PAGESZ));
  if (mapping->start > probe->next || !page_is_readable(last))
    return false;
  probe->next = mapping->end;
  return !(probe->done = last == probe->last);
}

static bool pages_are_readable(uintptr_t first, uintptr_t last) {
  enum { MOST_SINGLE_PAGES = 512 }; /* which take as long as reading the mappings */
  uintptr_t page = kpn1_auxiliary(AT_PAGESZ);
  struct probe probe = {first, last, false};
  if ((last - first) / page > MOST_SINGLE_PAGES && kpn1_port_mappings(probe_mapping, &probe))
    return probe.done;
  /* Backwards, because a range that is too long is the likely mistake. */
  for (uintptr_t at = last; page_is_readable(at); at -= page)
    if (at == first)
      return true;
  return false;
}

/* A span is only a bound. Where it reaches into a redzone, copying it would be reported. */
__attribute__((weak)) void *__asan_region_is_poisoned(const void *start, size_t bytes);

bool kpn1_port_readable(const void *start, size_t bytes) {
  if (bytes == 0)
    return true;
  uintptr_t page = kpn1_auxiliary(AT_PAGESZ), last = (uintptr_t)start + (bytes - 1);
  if (last < (uintptr_t)start)
    return false;
  return pages_are_readable((uintptr_t)start & -page, last & -page) &&
         (!__asan_region_is_poisoned || !__asan_region_is_poisoned(start, bytes));
}

/* A set-user-ID program must not append to a file that its invoker chose. */
const char *kpn1_port_variable(const char *name) {
  return kpn1_auxiliary(AT_SECURE) ? NULL : getenv(name);
}

void kpn1_port_append(const char *path, const char *text, size_t bytes) {
  long fd = KERNEL(openat, AT_FDCWD, path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (fd < 0)
    return;
  KERNEL(write, fd, text, bytes);
  KERNEL(close, fd);
}
