/* The static runtime's port for threads, over the events of sync.c, which hosted.c includes. */
#include "../../static/port_posix.c"
#include <model.h>

static struct counter sent, never;
static int message;

static void pass_message(void *unused, unsigned core) {
  (void)unused;
  if (core == 1) {
    message++;
    publish(&sent, 1);
  } else {
    EXPECT(await(&sent, 0, &never, core));
    EXPECT(message == 2);
  }
}

/* Core 1 waits for the run to start, and core 0 for its message. */
void posix_message(void) {
  model_allow_early_return();
  message = 1;
  EXPECT(kpn_port_enter(2) && kpn_port_run(2, pass_message, NULL));
  kpn_port_leave();
}

/* ---- The system below the port: src/kernel.rs has the futex ---- */

const struct settings *kpn1_settings(void) {
  static const struct settings two_cores = {.workers = 2, .cores = 2};
  return &two_cores;
}

const struct settings *kpn1_final_settings(void) { return kpn1_settings(); }

void kpn1_static_note_wait(unsigned core, bool is_over) { (void)core, (void)is_over; }

/* Each reading is a second later, so a spin lasts one round. */
uint64_t kpn1_port_now(void) {
  static uint64_t now[MODEL_THREADS];
  return now[model_thread()] += MILLISECONDS(1000);
}

bool kpn1_port_start_thread(kpn_word *thread, bool *is_counted, size_t stack_bytes,
                            void *(*body)(void *), void *argument) {
  (void)is_counted;
  (void)stack_bytes;
  return (*thread = model_spawn(body, argument));
}

void kpn1_port_join_thread(kpn_word thread) { model_join(thread); }

void kpn1_port_protect(void (*body)(void *), void (*unwinding)(void *), void *argument) {
  (void)unwinding;
  body(argument);
}

bool kpn1_port_can_protect(void) { return true; }
size_t kpn1_port_stack_bytes(void) { return 0; }
void *kpn1_port_locale(void) { return NULL; }
unsigned kpn1_port_own_core(void) { return model_thread(); }
void kpn1_port_avoid_core(unsigned core) { EXPECT(core != model_thread()); }
void kpn1_port_set_locale(void *locale) { EXPECT(!locale); }
void kpn1_port_yield(void) {}

/* Only statistics and cancellation call these. */
const char *kpn1_port_variable(const char *name) {
  model_expect(false, name);
  return NULL;
}

void kpn1_port_append(const char *path, const char *text, size_t bytes) {
  (void)text, (void)bytes;
  model_expect(false, path);
}

void kpn1_streams_unlock(struct kpn_network *network, kpn_word task) {
  (void)network, (void)task;
  model_expect(false, __func__);
}
