#define _GNU_SOURCE
#include "machine.h"
#include "../arith.h"
#include "../settings.h"
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>

struct coroutine {
  struct thread thread; /* while it waits, its clock says when that will end */
  bool is_live;
  const void *awaited;
  uint64_t waiting_since, spin_ns;
  void *(*body)(void *), *argument;
  ucontext_t context;
};

static struct coroutine all[MAX_WORKERS] = {{.is_live = true}}, *current = all;
static unsigned count = 1;
static uint64_t left_at;

static _Noreturn void fail(const char *why) {
  fprintf(stderr, "simulation: %s\n", why);
  _Exit(1);
}

const struct costs *costs(void) {
  static struct costs known;
  const char *text = known.line ? NULL : getenv("KPN_COSTS");
  if (text)
    sscanf(text, "line=%lf stream=%lf lock=%lf signal=%lf wake=%lf start=%lf", &known.line,
           &known.stream, &known.lock, &known.signal, &known.wake, &known.start);
  if (!known.start)
    fail("KPN_COSTS has to hold what costs.c prints");
  return &known;
}

static uint64_t real_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

__attribute__((constructor)) static void switch_on(void) { leave(); }

/* Returns once no other thread is behind this one. */
static void let_others_catch_up(void) {
  struct coroutine *self = current, *next = self->is_live ? self : all;
  for (struct coroutine *other = all; other < all + count; other++)
    if (other->is_live && other->thread.clock < next->thread.clock)
      next = other;
  if (next->thread.clock == UINT64_MAX)
    fail("every thread waits for ever");
  if (next == self)
    return;
  int error = errno;
  current = next;
  swapcontext(&self->context, &next->context);
  errno = error;
}

struct thread *enter(void) {
  uint64_t ns = real_ns() - left_at;
  current->thread.clock += ns;
  current->thread.ran_ns += ns;
  let_others_catch_up();
  return &current->thread;
}

void leave(void) { left_at = real_ns(); }
void spend(double ns) { current->thread.clock += ns; }

bool wait_for(const void *object, uint64_t spin_ns, uint64_t limit_ns) {
  current->awaited = object;
  current->waiting_since = current->thread.clock;
  current->spin_ns = spin_ns;
  current->thread.clock = plus(current->thread.clock, limit_ns);
  let_others_catch_up();
  bool was_woken = !current->awaited;
  current->awaited = NULL;
  return was_woken;
}

unsigned wake(const void *object, unsigned most) {
  for (unsigned woken = 0;; woken++) {
    struct coroutine *first = NULL;
    unsigned left = 0;
    for (struct coroutine *other = all; other < all + count; other++) {
      left += other->awaited == object;
      if (other->awaited == object && (!first || other->waiting_since < first->waiting_since))
        first = other;
    }
    if (!first || woken == most)
      return woken + left;
    uint64_t now = max(current->thread.clock, first->waiting_since);
    bool sleeps = now - first->waiting_since > first->spin_ns;
    first->awaited = NULL;
    first->thread.clock = now + (sleeps ? costs()->wake : costs()->line);
    spend(sleeps ? costs()->signal : 0);
  }
}

static void live(void) {
  leave();
  current->body(current->argument);
  enter();
  wake(current, MAX_WORKERS);
  current->is_live = false;
  let_others_catch_up();
}

unsigned start_thread(void *(*body)(void *), void *argument, uint64_t stack_bytes) {
  struct coroutine *fresh = all;
  while (fresh->is_live)
    fresh++;
  void *stack = mmap(NULL, stack_bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (stack == MAP_FAILED)
    fail("no memory for a stack");
  spend(costs()->start);
  *fresh = (struct coroutine){
      .thread = {.clock = current->thread.clock + costs()->wake, .number = fresh - all},
      .is_live = true,
      .body = body,
      .argument = argument,
  };
  getcontext(&fresh->context);
  fresh->context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = stack_bytes};
  makecontext(&fresh->context, live, 0);
  count = max(count, fresh->thread.number + 1);
  return fresh->thread.number;
}

void join_thread(unsigned number) {
  if (all[number].is_live)
    wait_for(&all[number], 0, UINT64_MAX);
}
