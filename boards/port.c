/* The static runtime's port for any board. The other cores wait for core 0 to post a job. */
#include "../runtime/fpenv.h"
#include "../runtime/static/progress.h"
#include "kpn_board.h"
#include <errno.h>

/* Core 0 writes it, and only while every other core is idle. */
static struct {
  void (*job)(void *, unsigned core);
  void *argument;
  unsigned cores;
  kpn_word fp_control;
  uint32_t posts;
} post;

static struct counter posted, never;
static struct {
  _Alignas(64) struct counter posts;
} served[KPN_BOARD_CORES];

/* An interrupt handler that enters a loop has left it again before the test is acted on. */
static volatile bool is_reserved;

bool kpn_port_enter(unsigned cores) {
  if (kpn_board_core() != 0 || is_reserved || cores > KPN_BOARD_CORES || fp_traps(fp_control()))
    return false;
  is_reserved = true;
  atomic_signal_fence(memory_order_seq_cst);
  return true;
}

void kpn_port_leave(void) {
  atomic_signal_fence(memory_order_seq_cst);
  is_reserved = false;
}

bool kpn_port_run(unsigned cores, void (*job)(void *, unsigned), void *argument) {
  post.job = job;
  post.argument = argument;
  post.cores = cores;
  post.fp_control = fp_control();
  publish(&posted, ++post.posts);
  job(argument, 0);
  for (unsigned core = 1; core < KPN_BOARD_CORES; core++)
    await(&served[core].posts, post.posts - 1, &never, 0);
  return true;
}

void kpn_board_serve(void) {
  unsigned core = kpn_board_core();
  for (uint32_t posts = 0;; publish(&served[core].posts, ++posts)) {
    await(&posted, posts, &never, core);
    fp_set_control(post.fp_control);
    if (core < post.cores)
      post.job(post.argument, core);
  }
}

bool kpn_port_wait(unsigned core) {
  (void)core;
  kpn_board_wait();
  return true;
}

void kpn_port_wake(void) {
  KEEP_COHERENT(kpn_port_clean_cache); /* for the counter itself */
  kpn_board_wake();
}

int *kpn_port_errno(void) { return &errno; }

uintptr_t kpn_port_swap_fp_flags(uintptr_t flags) { return fp_swap_flags(flags); }

uintptr_t kpn_port_readable(const void *start, uintptr_t bytes) {
  return bytes == 0 || kpn_board_readable(start, bytes);
}
