/* The lives of the helper threads. Only the holder of the token starts or joins them. */
#include "run.h"
#include "settings.h"
#include "sync.h"
#include "totals.h"

struct helper {
  kpn_word thread;        /* 0 if there is none to join */
  _Atomic uint32_t ended; /* only a hint: joining is what synchronises */
  _Atomic kpn_word self;  /* kpn1_port_self, while it helps */
  bool is_counted;
};

struct pool {
  struct helper helpers[MAX_WORKERS - 1];
  _Atomic unsigned live;
  size_t stack_bytes; /* of every helper */
  kpn_word process;
} kpn1_pool;

static void *helper_main(void *argument) {
  struct helper *helper = argument;
  atomic_store_explicit(&helper->self, kpn1_port_self(), memory_order_relaxed);
  kpn1_help(helper - kpn1_pool.helpers);
  atomic_store_explicit(&helper->self, 0, memory_order_relaxed);
  if (helper->is_counted)
    kpn1_port_count_helper(-1);
  atomic_store_explicit(&helper->ended, true, memory_order_relaxed);
  atomic_fetch_sub_explicit(&kpn1_pool.live, 1, memory_order_relaxed);
  return NULL;
}

static void join(struct helper *helper) {
  if (helper->thread)
    kpn1_port_join_thread(helper->thread);
  helper->thread = 0;
}

static void stop_all(struct pool *pool) {
  kpn1_dismiss_helpers(true);
  for (unsigned i = 0; i < MAX_WORKERS - 1; i++)
    join(&pool->helpers[i]);
  kpn1_dismiss_helpers(false);
}

/* A child inherits the records of its parent's helpers, and maybe a lock that one of them held. */
static void notice_fork(struct pool *pool) {
  kpn_word process = kpn1_port_process_id();
  if (pool->process == process)
    return;
  pool->process = process;
  for (unsigned i = 0; i < MAX_WORKERS - 1; i++)
    pool->helpers[i] = (struct helper){0};
  atomic_store_explicit(&pool->live, 0, memory_order_relaxed);
  kpn1_forget_helpers();
}

/* Runs at exit and at dlclose, before the helpers' code is unmapped, and after the exit handlers
 * and nearly all destructors. It keeps the token, so that a later one runs its loops sequentially.
 */
__attribute__((destructor(101))) void kpn1_shut_down(void) {
  kpn1_totals_write(true);
  if (!kpn1_token_take_alone() || !kpn1_pool.process)
    return;
  notice_fork(&kpn1_pool);
  stop_all(&kpn1_pool);
  kpn1_free_arenas();
}

bool kpn1_workers_is_helper(void) {
  kpn_word self = kpn1_port_self();
  for (unsigned i = 0; i < MAX_WORKERS - 1; i++)
    if (atomic_load_explicit(&kpn1_pool.helpers[i].self, memory_order_relaxed) == self)
      return true;
  return false;
}

size_t kpn1_workers_adopt(bool is_only_run) {
  struct pool *pool = &kpn1_pool;
  notice_fork(pool);
  /* A helper's firing needs no more than the caller of that run has. */
  if (!is_only_run && kpn1_workers_is_helper())
    return pool->stack_bytes;
  size_t stack_bytes = kpn1_port_stack_bytes();
  if (stack_bytes > pool->stack_bytes && kpn1_workers_helpers()) {
    if (!is_only_run)
      return 0;
    stop_all(pool);
  }
  if (!kpn1_workers_helpers())
    pool->stack_bytes = is_only_run ? stack_bytes : max(stack_bytes, pool->stack_bytes);
  return stack_bytes;
}

unsigned kpn1_workers_helpers(void) {
  return atomic_load_explicit(&kpn1_pool.live, memory_order_relaxed);
}

static bool start(struct pool *pool, struct helper *helper) {
  join(helper);
  atomic_store_explicit(&helper->ended, false, memory_order_relaxed);
  atomic_fetch_add_explicit(&pool->live, 1, memory_order_relaxed);
  if (!kpn1_port_start_thread(&helper->thread, &helper->is_counted, pool->stack_bytes, helper_main,
                              helper)) {
    atomic_fetch_sub_explicit(&pool->live, 1, memory_order_relaxed);
    return false;
  }
  return true;
}

bool kpn1_workers_start(unsigned helpers) {
  struct pool *pool = &kpn1_pool;
  /* A thread inherits the caller's affinity, which may have narrowed since it was first read. */
  unsigned allowed =
      kpn1_settings()->workers_requested ? helpers : min(helpers, kpn1_port_cores() - 1);
  for (unsigned i = 0; i < MAX_WORKERS - 1 && kpn1_workers_helpers() < allowed; i++) {
    struct helper *helper = &pool->helpers[i];
    bool vacant = !helper->thread || atomic_load_explicit(&helper->ended, memory_order_relaxed);
    if (vacant && !start(pool, helper))
      return false;
  }
  return allowed == helpers;
}
