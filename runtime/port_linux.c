/* Time, memory and threads on Linux with glibc. */
#include "port_linux.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>

static uint64_t read_clock(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

uint64_t kpn1_port_now(void) { return read_clock(CLOCK_MONOTONIC); }
uint64_t kpn1_port_thread_time(void) { return read_clock(CLOCK_THREAD_CPUTIME_ID); }

bool kpn1_port_sleep(_Atomic uint32_t *word, uint32_t expected, uint64_t ns) {
  struct kernel_timeout timeout = kernel_timeout(ns);
  int saved_errno = errno;
  bool in_time = syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, expected,
                         ns == PORT_FOREVER ? NULL : &timeout) == 0 ||
                 errno != ETIMEDOUT;
  errno = saved_errno;
  return in_time;
}

void kpn1_port_wake(_Atomic uint32_t *word, int sleepers) {
  syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, sleepers);
}

void kpn1_port_yield(void) { syscall(SYS_sched_yield); }

void *kpn1_port_map(size_t bytes) {
  void *start =
      mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED)
    return NULL;
  /* Huge pages would make the sparse parts of a slot cost real memory. */
  syscall(SYS_madvise, start, bytes, MADV_NOHUGEPAGE);
  return start;
}

void *kpn1_port_map_ring(size_t bytes) {
  int kind = MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE;
  char *start = mmap(NULL, 2 * bytes, PROT_READ | PROT_WRITE, kind, -1, 0);
  if (start == MAP_FAILED)
    return NULL;
  /* With an old size of 0, mremap makes a second mapping of the same shared pages. */
  if (syscall(SYS_mremap, start, 0, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, start + bytes) != -1)
    return start;
  munmap(start, 2 * bytes);
  return NULL;
}

void kpn1_port_unmap(void *start, size_t bytes) { munmap(start, bytes); }

size_t kpn1_port_touched(const void *start, size_t bytes) {
  size_t page = getpagesize(), touched = 0;
  uintptr_t end = (uintptr_t)start + bytes;
  unsigned char resident[1024];
  for (uintptr_t at = (uintptr_t)start & -page; at < end; at += sizeof resident * page) {
    size_t pages = min((end - at + page - 1) / page, sizeof resident);
    if (syscall(SYS_mincore, at, pages * page, resident))
      return bytes;
    for (size_t i = 0; i < pages; i++)
      touched += (resident[i] & 1) * page;
  }
  return touched;
}

/* Moving no waiters from a futex to itself makes the kernel load the word and do nothing else. */
static bool page_is_readable(uintptr_t page) {
  return syscall(SYS_futex, page, FUTEX_CMP_REQUEUE_PRIVATE, 0L, 0L, page, 0L) >= 0 ||
         errno == EAGAIN;
}

bool kpn1_port_readable(const void *start, size_t bytes) {
  if (bytes == 0)
    return true;
  uintptr_t page = getpagesize(), last = (uintptr_t)start + (bytes - 1);
  if (last < (uintptr_t)start)
    return false;
  /* Backwards, because a range that is too long is the likely mistake. */
  for (uintptr_t at = last & -page; page_is_readable(at); at -= page)
    if (at <= (uintptr_t)start)
      return true;
  return false;
}

/* A set-user-ID program must not append to a file that its invoker chose. */
const char *kpn1_port_variable(const char *name) { return secure_getenv(name); }

void kpn1_port_append(const char *path, const char *text, size_t bytes) {
  long fd = syscall(SYS_openat, AT_FDCWD, path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (fd < 0)
    return;
  syscall(SYS_write, fd, text, bytes);
  syscall(SYS_close, fd);
}

kpn_word kpn1_port_process_id(void) { return syscall(SYS_getpid); }
kpn_word kpn1_port_thread_id(void) { return syscall(SYS_gettid); }

size_t kpn1_port_stack_bytes(bool main_thread) {
  const size_t unlimited = sizeof(void *) == 8 ? 1 << 30 : 64 << 20;
  pthread_attr_t attributes;
  /* For the main thread, pthread_getattr_np would parse /proc/self/maps. */
  if (!main_thread && pthread_getattr_np(pthread_self(), &attributes) == 0) {
    size_t bytes;
    pthread_attr_getstacksize(&attributes, &bytes);
    pthread_attr_destroy(&attributes);
    return bytes;
  }
  uint64_t limit[2];
  if (syscall(SYS_prlimit64, 0, RLIMIT_STACK, NULL, limit) || limit[0] > SIZE_MAX / 2)
    return unlimited;
  return limit[0];
}

/* pthread_create allocates, so it must not run in a handler that may have interrupted malloc.
 * The sign of being in one is a blocked signal that has a handler. */
static bool may_be_in_handler(const sigset_t *blocked) {
  for (int number = 1; number < NSIG; number++) {
    struct sigaction action;
    if (sigismember(blocked, number) == 1 && sigaction(number, NULL, &action) == 0 &&
        action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN)
      return true;
  }
  return false;
}

bool kpn1_port_start_thread(kpn_word *thread, size_t stack_bytes, void *(*body)(void *),
                            void *argument) {
  /* Faults stay deliverable: blocked, they would kill the process and skip its handler. */
  static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
  sigset_t mask, callers_mask;
  sigfillset(&mask);
  for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
    sigdelset(&mask, faults[i]);
  pthread_sigmask(SIG_SETMASK, &mask, &callers_mask);

  pthread_t id = 0;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  /* glibc takes thread-local storage out of the stack. */
  bool started = !may_be_in_handler(&callers_mask) &&
                 pthread_attr_setstacksize(&attributes, stack_bytes + (1 << 20)) == 0 &&
                 pthread_create(&id, &attributes, body, argument) == 0;
  pthread_attr_destroy(&attributes);
  *thread = started ? id : 0; /* before a pending signal's handler can jump away */
  pthread_sigmask(SIG_SETMASK, &callers_mask, NULL);
  return started;
}

void kpn1_port_join_thread(kpn_word thread) {
  /* The last thread to end runs the exit handlers, and it may be a worker. */
  if (thread == pthread_self())
    return;
  int state;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
  pthread_join(thread, NULL);
  pthread_setcancelstate(state, NULL);
}

/* glibc exports these without declaring them. Unlike pthread_cleanup_push, they register a handler
 * that longjmp runs too. */
void _pthread_cleanup_push(struct _pthread_cleanup_buffer *, void (*handler)(void *), void *);
void _pthread_cleanup_pop(struct _pthread_cleanup_buffer *, int execute);

void kpn1_port_protect(void (*body)(void *), void (*unwinding)(void *), void *argument) {
  struct _pthread_cleanup_buffer cleanup;
  _pthread_cleanup_push(&cleanup, unwinding, argument);
  body(argument);
  _pthread_cleanup_pop(&cleanup, false);
}

void *kpn1_port_locale(void) {
  locale_t locale = uselocale(NULL);
  return locale == LC_GLOBAL_LOCALE ? NULL : locale;
}

void kpn1_port_set_locale(void *locale) { uselocale(locale ? locale : LC_GLOBAL_LOCALE); }
