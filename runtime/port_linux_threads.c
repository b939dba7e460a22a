/* Threads and their stacks on Linux. */
#include "port_linux.h"

#include <errno.h>
#include <link.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>

/* ---- libc's functions for threads, none of which has a reserved name in libc.so ---- */

#define THREAD_FUNCTIONS(X)                                                                        \
  X(create)                                                                                        \
  X(join)                                                                                          \
  X(self)                                                                                          \
  X(setcancelstate)                                                                                \
  X(getattr_np)                                                                                    \
  X(attr_init)                                                                                     \
  X(attr_destroy)                                                                                  \
  X(attr_getstack)                                                                                 \
  X(attr_setstacksize)

/* In glibc's libc.a they do have one. */
#define DECLARE_STATIC(name) WEAK __typeof__(pthread_##name) __pthread_##name;
THREAD_FUNCTIONS(DECLARE_STATIC)

/* A sanitizer has to see each thread begin and end. */
WEAK __typeof__(pthread_create) __interceptor_pthread_create;
WEAK __typeof__(pthread_join) __interceptor_pthread_join;

/* The token's holder uses it. */
struct threads {
#define MEMBER(name) __typeof__(pthread_##name) *name;
  THREAD_FUNCTIONS(MEMBER)
  size_t (*least_stack)(const pthread_attr_t *);
  bool looked_up, complete;
  /* The stack that libc gave the last thread to ask, unless that was the main one. */
  kpn_word owner;
  uintptr_t stack_start;
  size_t stack_bytes;
} kpn1_threads;

/* Null if a static program has taken one of the names. */
static struct threads *find_threads(void) {
  struct threads *threads = &kpn1_threads;
  if (!threads->looked_up) {
    threads->looked_up = threads->complete = true;
#define LOOK_UP(name)                                                                              \
  if (!(threads->name = kpn1_find_in_libc("pthread_" #name)))                                      \
    threads->complete &= (threads->name = is_glibc() ? __pthread_##name : pthread_##name) != NULL;
    THREAD_FUNCTIONS(LOOK_UP)
    threads->least_stack = kpn1_find_in_libc("__pthread_get_minstack");
    if (__interceptor_pthread_create && __interceptor_pthread_join) {
      threads->create = __interceptor_pthread_create;
      threads->join = __interceptor_pthread_join;
    }
  }
  return threads->complete ? threads : NULL;
}

kpn_word kpn1_port_process_id(void) { return KERNEL(getpid, 0); }
kpn_word kpn1_port_thread_id(void) { return KERNEL(gettid, 0); }
kpn_word kpn1_port_self(void) { return (kpn_word)&errno; }

/* ---- Signals ---- */

#define SIGNAL(number) (UINT64_C(1) << ((number) - 1))

/* The last is the one that setuid waits for every thread to take. */
static uint64_t signals_of_libc(void) {
  return SIGNAL(32) | SIGNAL(33) | (is_glibc() ? 0 : SIGNAL(34));
}

/* A fault that was blocked would kill the process and skip its handler. */
uint64_t kpn1_port_block_signals(void) {
  uint64_t found, mask = ~(SIGNAL(SIGSEGV) | SIGNAL(SIGBUS) | SIGNAL(SIGFPE) | SIGNAL(SIGILL) |
                           SIGNAL(SIGTRAP) | SIGNAL(SIGSYS) | SIGNAL(is_glibc() ? 33 : 34));
  KERNEL(rt_sigprocmask, SIG_BLOCK, &mask, &found, sizeof mask);
  return found;
}

void kpn1_port_restore_signals(uint64_t mask) {
  KERNEL(rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
}

/* ---- Stacks ---- */

enum {
  STACK_SLACK = 1 << 20,
  GAP_BELOW_MAIN_STACK = 128 << 20, /* the kernel puts no other mapping there */
  UNLIMITED_STACK_OF_32_BITS = 64 << 20,
};

static size_t main_stack_bytes(void) {
  uint64_t limit = kpn1_kernel_limit(RLIMIT_STACK);
  if (limit <= SIZE_MAX / 2)
    return limit;
  if (sizeof(void *) == 4)
    return UNLIMITED_STACK_OF_32_BITS;
  /* Nearly all the memory there is, beyond which the kernel refuses a mapping. */
  struct sysinfo system;
  if (KERNEL(sysinfo, &system))
    return SIZE_MAX;
  return (system.totalram + system.totalswap) * system.mem_unit / 16 * 15;
}

static void learn_own_stack(struct threads *threads, kpn_word thread) {
  pthread_attr_t attributes;
  void *start;
  threads->owner = 0;
  if (threads->getattr_np(threads->self(), &attributes))
    return;
  if (threads->attr_getstack(&attributes, &start, &threads->stack_bytes) == 0) {
    threads->stack_start = (uintptr_t)start;
    threads->owner = thread;
  }
  threads->attr_destroy(&attributes);
}

static bool knows_stack(const struct threads *threads, kpn_word thread, uintptr_t here) {
  return threads->owner == thread && here - threads->stack_start < threads->stack_bytes;
}

struct writable_stretch {
  uintptr_t inside, start, end;
};

static bool extend_stretch(const struct port_mapping *mapping, void *context) {
  struct writable_stretch *stretch = context;
  if (!mapping->writable)
    return true;
  if (mapping->start != stretch->end)
    stretch->start = mapping->start;
  stretch->end = mapping->end;
  return stretch->end <= stretch->inside;
}

/* Nothing records where a coroutine's or a handler's stack ends, but the writable memory does. */
static size_t custom_stack_bytes(uintptr_t here) {
  struct writable_stretch stretch = {.inside = here};
  if (!kpn1_port_mappings(extend_stretch, &stretch) || here < stretch.start || here >= stretch.end)
    return SIZE_MAX;
  return (here - stretch.start) | (STACK_SLACK - 1);
}

size_t kpn1_port_stack_bytes(void) {
  struct threads *threads = find_threads();
  if (!threads)
    return SIZE_MAX;
  /* The kernel puts the random bytes above the main thread's first frame. */
  uintptr_t here = (uintptr_t)__builtin_frame_address(0), depth = kpn1_auxiliary(AT_RANDOM) - here;
  size_t bytes;
  if (depth < GAP_BELOW_MAIN_STACK && depth < (bytes = main_stack_bytes()))
    return bytes;
  kpn_word thread = kpn1_port_thread_id();
  if (!knows_stack(threads, thread, here)) {
    if (thread == kpn1_port_process_id())
      return depth < (bytes = main_stack_bytes()) ? bytes : custom_stack_bytes(here);
    /* It allocates, and a handler could jump out of that. */
    uint64_t mask = kpn1_port_block_signals();
    learn_own_stack(threads, thread);
    kpn1_port_restore_signals(mask);
  }
  return knows_stack(threads, thread, here) ? threads->stack_bytes : custom_stack_bytes(here);
}

/* What glibc takes out of a thread's stack for thread-local storage. */
static uint64_t thread_local_bytes(const struct threads *threads,
                                   const pthread_attr_t *attributes) {
  if (threads->least_stack)
    return threads->least_stack(attributes);
  const ElfW(Phdr) *segments = (void *)kpn1_auxiliary(AT_PHDR);
  for (size_t i = kpn1_auxiliary(AT_PHNUM); i--;)
    if (segments[i].p_type == PT_TLS)
      return segments[i].p_memsz + 2 * segments[i].p_align;
  return 0;
}

/* After mlockall, a stack as large as the machine's memory would really take it all. */
static bool would_be_resident(void) {
  void *page = kpn1_port_map(1);
  bool resident = !page || kpn1_port_touched(page, 1);
  if (page)
    kpn1_port_unmap(page, 1);
  return resident;
}

/* ---- Starting and joining ---- */

static bool has_handler(uint64_t signals) {
  for (int number = 1; number <= 64; number++) {
    struct {
      void (*handler)(int);
      uint64_t rest[3];
    } action;
    if (signals & SIGNAL(number) && !KERNEL(rt_sigaction, number, NULL, &action, sizeof signals) &&
        action.handler != SIG_DFL && action.handler != SIG_IGN)
      return true;
  }
  return false;
}

static bool create(const struct threads *threads, pthread_t *id, size_t stack_bytes,
                   void *(*body)(void *), void *argument) {
  pthread_attr_t attributes;
  kpn1_install_wrappers();
  atomic_store_explicit(&kpn1_has_started_thread, true, memory_order_relaxed);
  threads->attr_init(&attributes);
  uint64_t bytes = plus(stack_bytes, STACK_SLACK + thread_local_bytes(threads, &attributes));
  bool started = bytes <= SIZE_MAX / 2 && (bytes < 1 << 30 || !would_be_resident()) &&
                 threads->attr_setstacksize(&attributes, bytes) == 0 &&
                 threads->create(id, &attributes, body, argument) == 0;
  threads->attr_destroy(&attributes);
  return started;
}

bool kpn1_port_start_thread(kpn_word *thread, bool *is_counted, size_t stack_bytes,
                            void *(*body)(void *), void *argument) {
  uint64_t callers_mask = kpn1_port_block_signals();
  int saved_errno = errno;
  const struct threads *threads = find_threads();
  pthread_t id = 0;
  bool counts = is_counted && (*is_counted = kpn1_is_alone());
  kpn1_port_count_helper(counts);
  /* pthread_create allocates, so it must not run in a handler that may have interrupted malloc.
   * The sign of being in one is a blocked signal that has a handler. */
  bool started =
      threads && !has_handler(callers_mask) && create(threads, &id, stack_bytes, body, argument);
  kpn1_port_count_helper(-(counts && !started));
  if (errno != saved_errno) /* a running task may be reading it */
    errno = saved_errno;
  *thread = started ? id : 0; /* before a pending signal's handler can jump away */
  kpn1_port_restore_signals(callers_mask);
  return started;
}

void kpn1_port_join_thread(kpn_word thread) {
  const struct threads *threads = &kpn1_threads;
  /* The last thread to end runs the exit handlers, and it may be a worker. */
  if (thread == threads->self())
    return;
  int state;
  threads->setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
  threads->join(thread, NULL);
  threads->setcancelstate(state, NULL);
}

/* Unlike pthread_cleanup_push, this registers a handler that glibc's longjmp runs too. */
void kpn1_port_protect(void (*body)(void *), void (*unwinding)(void *), void *argument) {
  struct _pthread_cleanup_buffer cleanup;
  _pthread_cleanup_push(&cleanup, unwinding, argument);
  body(argument);
  _pthread_cleanup_pop(&cleanup, false);
}

/* A static program has it only if it calls some form of setjmp. */
WEAK int __setjmp(void *);

/* musl's longjmp runs no handlers. */
bool kpn1_port_can_protect(void) {
  static enum { UNKNOWN, JUMPS, NEVER_JUMPS } program;
  if (is_glibc())
    return true;
  if (program == UNKNOWN) {
    bool is_static = !kpn1_port_is_in_libc(_pthread_cleanup_push);
    program =
        (is_static ? __setjmp != NULL : kpn1_is_imported("longjmp") || kpn1_is_imported("dlopen"))
            ? JUMPS
            : NEVER_JUMPS;
  }
  return program == NEVER_JUMPS || !has_handler(~signals_of_libc());
}

locale_t __uselocale(locale_t);

void *kpn1_port_locale(void) {
  locale_t locale = __uselocale(NULL);
  return locale == LC_GLOBAL_LOCALE ? NULL : locale;
}

void kpn1_port_set_locale(void *locale) { __uselocale(locale ? locale : LC_GLOBAL_LOCALE); }
