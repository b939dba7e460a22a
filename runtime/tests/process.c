/* The runtime as a guest in a process: threads, signals, fork, limits and unloading.
 * The argument is a shared object built from library.c. */
#include "harness.h"
#include <dirent.h>
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>

static struct kpn_site site = {.flags = KPN_SITE_FORCED};
static const char *library;

static void in_child(void (*test)(void)) {
  pid_t child = fork();
  if (child == 0) {
    test();
    exit(0);
  }
  int status;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static int threads(void) {
  DIR *directory = opendir("/proc/self/task");
  int count = 0;
  for (struct dirent *entry; (entry = readdir(directory));)
    count += entry->d_name[0] != '.';
  closedir(directory);
  return count;
}

/* ---- Helpers ---- */

static _Thread_local bool is_caller;
static _Atomic bool helper_came;
static size_t callers_stack_bytes;

/* Holds up the caller until a helper has fired, which shows that helpers do. */
static void meet_helper(void) {
  if (is_caller) {
    while (workers() > 1 && !helper_came)
      usleep(100);
    return;
  }
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, NULL, &blocked);
  CHECK(sigismember(&blocked, SIGINT) && sigismember(&blocked, SIGALRM));
  CHECK(!sigismember(&blocked, SIGSEGV));
  pthread_attr_t attributes;
  size_t bytes;
  CHECK(!pthread_getattr_np(pthread_self(), &attributes));
  CHECK(!pthread_attr_getstacksize(&attributes, &bytes) && bytes >= callers_stack_bytes);
  pthread_attr_destroy(&attributes);
  helper_came = true;
}

static void *run_with_helpers(void *unused) {
  is_caller = true;
  helper_came = false;
  CHECK(run_digest(&site, 500, meet_helper) == 499 && helper_came == (workers() > 1));
  return unused;
}

static void helpers_take_part(void) { run_with_helpers(NULL); }

static void helpers_match_a_deeper_stack(void) {
  pthread_t thread;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, callers_stack_bytes = 40 << 20);
  CHECK(!pthread_create(&thread, &attributes, run_with_helpers, NULL));
  pthread_join(thread, NULL);
  callers_stack_bytes = 0;
}

static void idle_helpers_end_and_come_back(void) {
  int before = threads();
  helpers_take_part();
  while (threads() > before)
    usleep(10000);
  helpers_take_part();
}

static void little_work_starts_no_thread(void) {
  struct kpn_site small = {.iteration_ns = 200};
  int before = threads();
  CHECK(run_digest(&small, 3, NULL) == 0 && threads() == before);
}

static void generations(void) {
  static int depth;
  helpers_take_part();
  if (depth++ < 2)
    in_child(generations);
  helpers_take_part();
}

/* ---- Nested and concurrent entries ---- */

static void enter_nested(void) { run_digest(&site, 5, NULL); }

static _Atomic uint64_t inner_units;

static kpn_word fold_slowly(void *frame, struct kpn_firing *firing) {
  static struct kpn_site inner = {.flags = KPN_SITE_FORCED};
  inner_units += run_digest(&inner, 3000, NULL);
  return digest_fold(frame, firing);
}

static void a_serial_task_that_limits_the_rate_runs_its_own_network(void) {
  const struct kpn_task tasks[] = {
      {digest_count, KPN_TASK_SERIAL, 0}, {digest_mix, 0, 0}, {fold_slowly, KPN_TASK_SERIAL, 0}};
  const struct kpn_buffer buffers[] = {{KPN_BUFFER_PER_UNIT, 0, sizeof(uint64_t), NULL}};
  while (workers() > 1 && !inner_units)
    run_forced(&(struct kpn_network){.frame = &(struct digest){0},
                                     .limit = 40,
                                     .most_units = 1,
                                     TASKS(tasks),
                                     BUFFERS(buffers)});
}

static void *client(void *unused) {
  static struct kpn_site unforced = {.iteration_ns = 200};
  for (int i = 0; i < 20; i++) {
    run_digest(&site, 300, enter_nested);
    run_digest(&unforced, 1000, NULL);
  }
  return unused;
}

static void many_threads_share_a_site(void) {
  pthread_t clients[4];
  for (size_t i = 0; i < COUNT(clients); i++)
    CHECK(!pthread_create(&clients[i], NULL, client, NULL));
  for (size_t i = 0; i < COUNT(clients); i++)
    pthread_join(clients[i], NULL);
}

static _Atomic bool first_has_begun, second_has_run;

static kpn_word fold_after_a_while(void *frame, struct kpn_firing *firing) {
  usleep(1000);
  first_has_begun = true;
  return digest_fold(frame, firing);
}

static kpn_word count_until_second(void *frame, struct kpn_firing *firing) {
  digest_count(frame, firing);
  return second_has_run;
}

static void *run_first(void *unused) {
  const struct kpn_task tasks[] = {{count_until_second, KPN_TASK_SERIAL, 0},
                                   {digest_mix, 0, 0},
                                   {fold_after_a_while, KPN_TASK_CALLER, 0}};
  const struct kpn_buffer buffers[] = {{KPN_BUFFER_PER_UNIT, 0, sizeof(uint64_t), NULL}};
  run_forced(&(struct kpn_network){.frame = &(struct digest){0},
                                   .limit = KPN_UNKNOWN,
                                   .most_units = 1,
                                   TASKS(tasks),
                                   BUFFERS(buffers)});
  return unused;
}

static void two_threads_have_runs_at_once(void) {
  if (workers() < 3)
    return;
  pthread_t first;
  CHECK(!pthread_create(&first, NULL, run_first, NULL));
  while (!first_has_begun || run_digest(&site, 500, NULL) != 499)
    usleep(100);
  second_has_run = true;
  pthread_join(first, NULL);
}

/* ---- Cancellation ---- */

static _Atomic int outputs;

static kpn_word block_eventually(void *frame, struct kpn_firing *firing) {
  if (++outputs == 30)
    for (;;)
      pthread_testcancel();
  return digest_fold(frame, firing);
}

static void *run_until_cancelled(void *unused) {
  const struct kpn_task tasks[] = {{digest_count, KPN_TASK_SERIAL, 0},
                                   {digest_mix, 0, 0},
                                   {block_eventually, KPN_TASK_CALLER, 0}};
  const struct kpn_buffer buffers[] = {{KPN_BUFFER_PER_UNIT, 0, sizeof(uint64_t), NULL}};
  struct kpn_stream streams[] = {{.handle = (kpn_word)stdout, .task = 2}};
  struct digest digest = {0};
  run_forced(&(struct kpn_network){
      .frame = &digest, .limit = KPN_UNKNOWN, TASKS(tasks), BUFFERS(buffers), STREAMS(streams)});
  return unused;
}

static void cancellation_frees_the_runtime(void) {
  pthread_t thread;
  void *result;
  CHECK(!pthread_create(&thread, NULL, run_until_cancelled, NULL));
  while (outputs < 30)
    usleep(100);
  pthread_cancel(thread);
  CHECK(!pthread_join(thread, &result) && result == PTHREAD_CANCELED);
  CHECK(ftrylockfile(stdout) == 0);
  funlockfile(stdout);
  helpers_take_part();
}

/* ---- Tests that ThreadSanitizer's own threads and mappings would upset ---- */

static void no_memory_is_no_error(void) {
  struct rlimit usual, tight;
  getrlimit(RLIMIT_AS, &usual);
  tight = (struct rlimit){4096, usual.rlim_max};
  CHECK(!setrlimit(RLIMIT_AS, &tight));
  errno = 0;
  CHECK(run_digest(&site, 1000, NULL) == 0 && errno == 0);
  CHECK(!setrlimit(RLIMIT_AS, &usual));
  CHECK(run_digest(&site, 2, NULL) == 1); /* maps the arena, but needs no helper */
  CHECK(!setrlimit(RLIMIT_AS, &tight));
  CHECK(run_digest(&site, 1000, NULL) == 999 && errno == 0);
  CHECK(!setrlimit(RLIMIT_AS, &usual) && threads() == 1);
}

static void main_may_exit_as_a_thread(void) {
  helpers_take_part();
  pthread_exit(NULL);
}

static void on_signal(int number) { CHECK(number && run_digest(&site, 500, NULL) == 499); }

static void a_handler_starts_no_thread(void) {
  signal(SIGUSR1, on_signal);
  raise(SIGUSR1);
  CHECK(threads() == 1);
}

static sigjmp_buf escape;
static _Atomic unsigned long firings;

static void jump_out(int number) { siglongjmp(escape, number); }

static void set_timer_once_under_way(void) {
  static unsigned delay;
  if (firings++ == 5)
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 1 + delay++ % 100}, NULL);
}

static void a_handler_may_jump_out_of_a_run(void) {
  signal(SIGALRM, jump_out);
  for (volatile int i = 0; i < 200; i++) {
    firings = 0;
    if (!sigsetjmp(escape, true))
      run_digest(&site, UINT64_MAX / 2, set_timer_once_under_way);
    unsigned long at_jump = firings;
    CHECK(run_digest(&site, 100, NULL) == 99 && firings == at_jump);
  }
  helpers_take_part();
}

static void run_some(void) { CHECK(run_digest(&site, 2000, NULL) == 1999); }

/* docs/guarantees.md states the figure. */
static void a_run_needs_little_stack(void) {
  enum { PAINT = 0x5a, MOST_BYTES = 8 << 10 };
  static char stack[64 << 10];
  memset(stack, PAINT, sizeof stack);
  ucontext_t back, coroutine;
  getcontext(&coroutine);
  coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  coroutine.uc_link = &back;
  makecontext(&coroutine, run_some, 0);
  swapcontext(&back, &coroutine);
  size_t unused = 0;
  while (stack[unused] == PAINT)
    unused++;
  CHECK(sizeof stack - unused <= MOST_BYTES);
}

static void unloading_ends_the_helpers(void) {
  for (int i = 0; i < 3; i++) {
    void *handle = dlopen(library, RTLD_NOW);
    CHECK(handle && ((uint64_t (*)(void))dlsym(handle, "digest"))() > 0);
    CHECK(!dlclose(handle) && !dlopen(library, RTLD_NOW | RTLD_NOLOAD));
    while (threads() > 1)
      usleep(1000);
  }
}

static void long_ranges_are_judged_by_their_mappings(void) {
  size_t page = getpagesize(), half = 1024 * page;
  char *pages = mmap(NULL, 2 * half, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(pages + half, page, PROT_READ | PROT_WRITE);
  CHECK(kpn1_readable(pages + 1, 2 * half - 1));
  mprotect(pages + half, page, PROT_NONE);
  CHECK(kpn1_readable(pages, half) && !kpn1_readable(pages, 2 * half));
  munmap(pages + half, page);
  CHECK(!kpn1_readable(pages, 2 * half) && kpn1_readable(pages + half + page, half - page));
  munmap(pages, 2 * half);
}

static void readable_means_every_page(void) {
  size_t page = getpagesize();
  char *pages = mmap(NULL, 4 * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(pages != MAP_FAILED && !mprotect(pages + 2 * page, page, PROT_NONE));
  errno = 0;
  CHECK(kpn1_readable(pages + 1, 2 * page - 1) && !kpn1_readable(pages + 1, 2 * page));
  CHECK(!kpn1_readable(pages, 4 * page) && kpn1_readable(pages + 3 * page, page));
  CHECK(kpn1_readable(NULL, 0) && !kpn1_readable(NULL, 1) && !kpn1_readable(pages, UINTPTR_MAX));
  CHECK(errno == 0);
}

/* ---- Variables, which are read once, so each test needs a fresh process ---- */

static void no_workers_means_the_original_loop(void) {
  setenv("KPN_WORKERS", "0", true);
  CHECK(run_digest(&site, 100, NULL) == 0 && site.fuel == KPN_UNKNOWN);
}

static void pin_to_one_core(void) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  CHECK(!sched_setaffinity(0, sizeof one, &one));
}

static void pinning_later_starts_no_thread(void) {
  unsetenv("KPN_WORKERS");
  run_digest(&site, 2, NULL);
  int before = threads();
  pin_to_one_core();
  run_digest(&site, 2000, NULL);
  CHECK(threads() == before);
}

static void so_does_one_core_and_junk(void) {
  pin_to_one_core();
  setenv("KPN_WORKERS", "2x", true);
  CHECK(run_digest(&site, 100, NULL) == 0 && site.fuel == KPN_UNKNOWN);
}

static void a_small_memory_cap_is_enough(void) {
  setenv("KPN_MEMORY", "3000", true);
  CHECK(run_digest(&site, 2000, NULL) == 1999);
}

static void stats_report_each_run(void) {
  char path[] = "/tmp/kpn-stats-XXXXXX", line[200];
  FILE *file = fdopen(mkstemp(path), "r");
  setenv("KPN_STATS", path, true);
  run_digest(&site, 100, NULL);
  run_digest(&site, 1, NULL);
  unlink(path);
  int length = 0;
  CHECK(fgets(line, sizeof line, file));
  sscanf(
      line,
      "run tasks=3 workers=%*u batches=%*u units=99 end=limit line=0 ns=%*u busy_ns=%*u,%*u,%*u%n",
      &length);
  CHECK(length && line[length] == '\n' && getc(file) == EOF);
}

static void traced_runs(void) {
  errno = EDOM;
  for (int run = 0; run < 20; run++)
    run_digest(&site, 300, NULL);
  CHECK(errno == EDOM);
}

static void a_trace_has_every_firing_of_a_parent_and_its_child(void) {
  char path[] = "/tmp/kpn-trace-XXXXXX", line[400];
  FILE *file = fdopen(mkstemp(path), "r+");
  CHECK(fputs("an older trace\n", file) >= 0 && fseek(file, 0, SEEK_SET) == 0);
  setenv("KPN_TRACE", path, true);
  traced_runs();
  unsigned runs = 20, units[3] = {0};
#if !__has_feature(thread_sanitizer)
  in_child(traced_runs);
  runs *= 2;
#endif
  unlink(path);
  CHECK(fgets(line, sizeof line, file) && strstr(line, "\"format\":\"kpn-trace\""));
  while (fgets(line, sizeof line, file) && strcmp(line, "]}\n")) {
    const char *name = strstr(line, "\"name\":\"task");
    unsigned task, count;
    if (!name)
      continue;
    CHECK(sscanf(name, "\"name\":\"task%u\",\"args\":{\"batch\":%*u,\"units\":%u", &task, &count) ==
          2);
    CHECK(task >= 1 && task <= 3);
    units[task - 1] += count;
  }
  CHECK(!feof(file) && getc(file) == EOF);
  CHECK(units[0] == runs * 299 && units[1] == units[0] && units[2] == units[0]);
}

static void a_trace_that_cannot_be_written_is_no_error(void) {
  setenv("KPN_TRACE", "/dev/null/trace", true);
  traced_runs();
}

int main(int argc, char **argv) {
  CHECK(argc == 2);
  library = argv[1];
  in_child(no_workers_means_the_original_loop);
  in_child(so_does_one_core_and_junk);
  in_child(pinning_later_starts_no_thread);
  in_child(a_small_memory_cap_is_enough);
  in_child(stats_report_each_run);
  in_child(a_trace_has_every_firing_of_a_parent_and_its_child);
  in_child(a_trace_that_cannot_be_written_is_no_error);
#if !__has_feature(thread_sanitizer)
  in_child(no_memory_is_no_error);
  in_child(main_may_exit_as_a_thread);
  in_child(a_handler_starts_no_thread);
  in_child(a_handler_may_jump_out_of_a_run);
  in_child(a_run_needs_little_stack);
  in_child(unloading_ends_the_helpers);
  in_child(little_work_starts_no_thread);
  in_child(idle_helpers_end_and_come_back);
  in_child(generations);
#endif
  readable_means_every_page();
  long_ranges_are_judged_by_their_mappings();
  helpers_take_part();
  helpers_match_a_deeper_stack();
  a_serial_task_that_limits_the_rate_runs_its_own_network();
  many_threads_share_a_site();
  two_threads_have_runs_at_once();
  cancellation_frees_the_runtime();
}
