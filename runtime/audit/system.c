/* The audit calls the kernel directly. That leaves errno alone, and a program may have functions
 * of its own that are called `mmap` or `write`. */
#include "../system_call.h"
#include "audit.h"
#include <asm/unistd.h>
#include <errno.h>
#include <linux/fcntl.h>
#include <linux/mman.h>
#include <stdarg.h>
#include <stdio.h>

enum { FALSE_FACT = 86, STANDARD_ERROR = 2, LEAST_PAGE = 4096, SIGNAL_SET_BYTES = 8 };

static long kernel(long number, long a, long b, long c, long d, long e) {
  return system_call(number, a, b, c, d, e, 0);
}

void *kpn1_audit_map(size_t bytes) {
  long flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  long start = kernel(__NR_mmap, 0, bytes, PROT_READ | PROT_WRITE, flags, -1);
  return start < 0 ? NULL : (void *)start;
}

void kpn1_audit_append(const char *path, const char *text, size_t length) {
  long flags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC;
  long file = kernel(__NR_openat, AT_FDCWD, (long)path, flags, 0666, 0);
  if (file < 0)
    return;
  kernel(__NR_write, file, (long)text, length, 0, 0);
  kernel(__NR_close, file, 0, 0, 0, 0);
}

/* A signal is blocked while its handler runs. */
bool kpn1_audit_may_be_in_handler(void) {
  uint64_t blocked = 0;
  kernel(__NR_rt_sigprocmask, 0, 0, (long)&blocked, SIGNAL_SET_BYTES, 0);
  for (long signal = 1; blocked; signal++, blocked >>= 1) {
    kpn_word action[4] = {0}; /* starts with the handler, which is 0 or 1 if there is none */
    if (blocked & 1)
      kernel(__NR_rt_sigaction, signal, 0, (long)action, SIGNAL_SET_BYTES, 0);
    if (action[0] > 1)
      return true;
  }
  return false;
}

void kpn1_audit_fail(const char *format, ...) {
  char line[2048] = "kpn audit: ";
  size_t length = sizeof "kpn audit: " - 1, room = sizeof line - length;
  va_list rest;
  va_start(rest, format);
  size_t wanted = vsnprintf(line + length, room, format, rest);
  va_end(rest);
  length += wanted < room ? wanted : room - 1;
  line[length] = '\n';
  kernel(__NR_write, STANDARD_ERROR, (long)line, length + 1, 0, 0);
  for (;;)
    kernel(__NR_exit_group, FALSE_FACT, 0, 0, 0, 0);
}

/* The kernel reads the new signal mask before it finds that the operation does not exist. */
kpn_word kpn1_readable(const void *start, kpn_word bytes) {
  kpn_word first = (kpn_word)start, last = first + bytes - 1;
  if (bytes == 0)
    return true;
  if (first < LEAST_PAGE || last < first)
    return false;
  for (kpn_word page = first / LEAST_PAGE; page <= last / LEAST_PAGE; page++)
    if (kernel(__NR_rt_sigprocmask, -1, page * LEAST_PAGE, 0, SIGNAL_SET_BYTES, 0) == -EFAULT)
      return false;
  return true;
}
