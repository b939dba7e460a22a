/* The static runtime's port for a system with threads. Each core but the first is a thread that
 * lasts for one run, so none outlives the caller, a fork or a dlclose. */
#include "../fpenv.h"
#include "../settings.h"
#include "../sync.h"
#include "run.h"
#include <errno.h>

enum { SPIN_NS = MILLISECONDS(1), CROWDED_SPIN_NS = MICROSECONDS(2) };

enum phase { STARTING, RUNNING, CALLED_OFF };

struct member {
  _Alignas(CACHE_LINE) uint32_t seen; /* the count of `moved` at its last wake-up */
  kpn_word thread;
};

/* The token's holder sets it up. */
struct crew {
  struct event moved;
  _Alignas(CACHE_LINE) _Atomic uint32_t phase;
  unsigned cores, callers_core;
  uint64_t spin_ns;
  size_t stack_bytes;
  void (*job)(void *, unsigned);
  void *argument, *locale;
  kpn_word fp_control;
  struct member *members; /* on the caller's stack */
} kpn1_crew;

bool kpn_port_enter(unsigned cores) {
  if (!kpn1_token_take_alone())
    return false;
  int saved_errno = errno;
  /* A trap would fire out of order, on the wrong thread, or in work that is to be undone. */
  bool may =
      cores <= kpn1_final_settings()->workers && !fp_traps(fp_control()) && kpn1_port_can_protect();
  if (may)
    kpn1_crew.stack_bytes = kpn1_port_stack_bytes();
  errno = saved_errno;
  if (!may)
    kpn1_token_return();
  return may;
}

size_t kpn1_static_stack_bytes(void) { return kpn1_crew.stack_bytes; }

void kpn_port_leave(void) { kpn1_token_return(); }

static enum phase phase_of(struct crew *crew) {
  return atomic_load_explicit(&crew->phase, memory_order_relaxed);
}

bool kpn_port_wait(unsigned core) {
  struct crew *crew = &kpn1_crew;
  uint32_t *seen = &crew->members[core].seen;
  if (phase_of(crew) == CALLED_OFF)
    return false;
  kpn1_static_note_wait(core, false);
  kpn1_event_wait(&crew->moved, *seen, (struct patience){crew->spin_ns, PORT_FOREVER, true});
  kpn1_static_note_wait(core, true);
  *seen = event_count_acquire(&crew->moved);
  return true;
}

void kpn_port_wake(void) { kpn1_event_signal(&kpn1_crew.moved); }

static void *member_main(void *argument) {
  struct crew *crew = &kpn1_crew;
  unsigned core = (struct member *)argument - crew->members;
  /* A new thread often starts beside its parent, and two that yield to each other stay there. */
  kpn1_port_avoid_core(crew->callers_core);
  /* A job cannot do without any of its cores. */
  while (phase_of(crew) != RUNNING)
    if (!kpn_port_wait(core))
      return NULL;
  fp_set_control(crew->fp_control);
  kpn1_port_set_locale(crew->locale);
  crew->job(crew->argument, core);
  return NULL;
}

static void announce(struct crew *crew, enum phase phase) {
  atomic_store_explicit(&crew->phase, phase, memory_order_relaxed);
  kpn_port_wake();
}

static void disband(struct crew *crew) {
  announce(crew, CALLED_OFF);
  for (unsigned core = 1; core < crew->cores; core++) {
    if (crew->members[core].thread)
      kpn1_port_join_thread(crew->members[core].thread);
    crew->members[core].thread = 0;
  }
}

static void lead(void *argument) {
  struct crew *crew = argument;
  for (struct member *member = crew->members + 1; member < crew->members + crew->cores; member++)
    if (!kpn1_port_start_thread(&member->thread, NULL, crew->stack_bytes, member_main, member))
      return;
  announce(crew, RUNNING);
  crew->job(crew->argument, 0);
}

/* A cancellation, or a jump from a signal handler, is about to unwind frames that the crew uses. */
static void on_unwind(void *crew) {
  struct run *run = kpn1_crew.argument;
  disband(crew);
  for (kpn_word task = 0; task < run->network->task_count; task++)
    kpn1_streams_unlock(run->network, task);
  kpn1_close_copies(run->network, run->placements);
  errno = run->effects.error;
  kpn1_token_return();
}

bool kpn_port_run(unsigned cores, void (*job)(void *, unsigned), void *argument) {
  struct crew *crew = &kpn1_crew;
  struct member members[cores];
  for (unsigned core = 0; core < cores; core++)
    members[core] = (struct member){0};
  crew->members = members;
  crew->cores = cores;
  crew->callers_core = kpn1_port_own_core();
  crew->spin_ns = cores > kpn1_settings()->cores ? CROWDED_SPIN_NS : SPIN_NS;
  crew->job = job;
  crew->argument = argument;
  crew->locale = kpn1_port_locale();
  crew->fp_control = fp_control();
  atomic_store_explicit(&crew->phase, STARTING, memory_order_relaxed);
  kpn1_port_protect(lead, on_unwind, crew);
  bool has_run = phase_of(crew) == RUNNING;
  disband(crew);
  return has_run;
}

int *kpn_port_errno(void) { return &errno; }

uintptr_t kpn_port_swap_fp_flags(uintptr_t flags) { return fp_swap_flags(flags); }
