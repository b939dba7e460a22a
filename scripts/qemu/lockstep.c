/* A QEMU plugin that makes cores advance together, one instruction to a cycle, and reports the
 * time. The cores must spin where they would sleep. Time starts at the address `main=`. `in=` and
 * `out=` are those of two functions, and the k-th calls of both are taken for one sample. It is
 * written for version 1 of QEMU's API. */
#include <inttypes.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

/* Debian does not install qemu-plugin.h. */
struct block;
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t, void (*)(uint64_t, struct block *));
void qemu_plugin_register_vcpu_tb_exec_cb(struct block *, void (*)(unsigned, void *), int, void *);
void qemu_plugin_register_atexit_cb(uint64_t, void (*)(uint64_t, void *), void *);
size_t qemu_plugin_tb_n_insns(const struct block *);
uint64_t qemu_plugin_tb_vaddr(const struct block *);
int qemu_plugin_version = 1;

/* Cores stay within so many instructions of each other. */
enum { QUANTUM = 128, MOST_CORES = 8, MOST_IN_FLIGHT = 1 << 16 };

static struct {
  _Alignas(64) _Atomic uint64_t now; /* 0 until it starts */
  uint64_t allowed;
} cores[MOST_CORES];

static uint64_t main_address, start, in_address, out_address, inputs, outputs,
    entered[MOST_IN_FLIGHT], latency;

static uint64_t slowest(void) {
  uint64_t least = UINT64_MAX;
  for (int core = 0; core < MOST_CORES; core++) {
    uint64_t now = atomic_load(&cores[core].now);
    least = now && now < least ? now : least;
  }
  return least;
}

static void execute(unsigned core, void *instructions) {
  uint64_t now = atomic_load_explicit(&cores[core].now, memory_order_relaxed);
  now = (now || slowest() == UINT64_MAX ? now : slowest()) + (uintptr_t)instructions;
  atomic_store_explicit(&cores[core].now, now, memory_order_relaxed);
  while (now > cores[core].allowed && now > (cores[core].allowed = slowest() + QUANTUM))
    sched_yield();
}

static void note_start(unsigned core, void *unused) {
  (void)unused;
  start = cores[core].now;
}

static void note_input(unsigned core, void *unused) {
  (void)unused;
  entered[inputs++ % MOST_IN_FLIGHT] = cores[core].now;
}

static void note_output(unsigned core, void *unused) {
  (void)unused;
  uint64_t delay = cores[core].now - entered[outputs++ % MOST_IN_FLIGHT];
  latency = delay > latency ? delay : latency;
}

static void translate(uint64_t id, struct block *block) {
  (void)id;
  uint64_t address = qemu_plugin_tb_vaddr(block);
  qemu_plugin_register_vcpu_tb_exec_cb(block, execute, 0, (void *)qemu_plugin_tb_n_insns(block));
  void (*note)(unsigned, void *) = address == main_address  ? note_start
                                   : address == in_address  ? note_input
                                   : address == out_address ? note_output
                                                            : NULL;
  if (note)
    qemu_plugin_register_vcpu_tb_exec_cb(block, note, 0, NULL);
}

static void report(uint64_t id, void *unused) {
  (void)id, (void)unused;
  printf("lockstep: %" PRIu64 " %" PRIu64 "\n", atomic_load(&cores[0].now) - start, latency);
}

int qemu_plugin_install(uint64_t id, const void *info, int count, char **arguments) {
  (void)info;
  for (int i = 0; i < count; i++)
    if (sscanf(arguments[i], "main=%" SCNx64, &main_address) != 1 &&
        sscanf(arguments[i], "in=%" SCNx64, &in_address) != 1 &&
        sscanf(arguments[i], "out=%" SCNx64, &out_address) != 1)
      return 1;
  qemu_plugin_register_vcpu_tb_trans_cb(id, translate);
  qemu_plugin_register_atexit_cb(id, report, NULL);
  return 0;
}
