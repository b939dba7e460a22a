/* The static runtime's port for FreeRTOS with SMP, in place of boards/port.c. The task that enters
 * a loop is core 0, and each further core has a worker task. docs/boards.md has the configuration.
 *
 * It blocks on semaphores, since a task's notifications belong to the program and its drivers. */
#include "FreeRTOS.h"
#include "semphr.h"
#include "task.h"

#include "../../runtime/fpenv.h"
#include "../../runtime/static/kpn_port.h"
#include "configuration.h"
#include <errno.h>
#include <stdatomic.h>

#undef KPN_BOARD_CORES
#define KPN_BOARD_CORES configNUMBER_OF_CORES
#include "../kpn_board.h"

/* A wait polls for about as long as it would take to block and be woken. */
enum { POLLS = 200, STACK_WORDS = KPN_FREERTOS_STACK_BYTES / sizeof(StackType_t) };

_Static_assert(STACK_WORDS >= configMINIMAL_STACK_SIZE,
               "KPN_FREERTOS_STACK_BYTES is less than configMINIMAL_STACK_SIZE words");
_Static_assert((configSTACK_DEPTH_TYPE)STACK_WORDS == STACK_WORDS,
               "KPN_FREERTOS_STACK_BYTES needs a wider configSTACK_DEPTH_TYPE");

struct semaphore {
  SemaphoreHandle_t handle;
  StaticSemaphore_t storage;
};

static struct core {
  _Atomic(TaskHandle_t) task; /* core 0 has one only during a run */
  atomic_bool is_woken, is_blocking;
  struct semaphore started, woken, finished;
} all_cores[configNUMBER_OF_CORES];

static struct {
  StaticTask_t task;
  StackType_t stack[STACK_WORDS];
} workers[configNUMBER_OF_CORES - 1];

/* The task that has reserved the cores writes it, while every worker is idle. */
static struct {
  void (*job)(void *, unsigned core);
  void *argument;
  unsigned cores;
  kpn_word fp_control;
} post;

static atomic_bool is_reserved;

static void create(struct semaphore *semaphore) {
  semaphore->handle = xSemaphoreCreateBinaryStatic(&semaphore->storage);
}

static void give(struct semaphore *semaphore) { xSemaphoreGive(semaphore->handle); }

/* Even the longest delay ends without INCLUDE_vTaskSuspend, or by xTaskAbortDelay. */
static void take(struct semaphore *semaphore) {
  while (xSemaphoreTake(semaphore->handle, portMAX_DELAY) != pdTRUE)
    ;
}

static bool get(atomic_bool *flag) { return atomic_load_explicit(flag, memory_order_relaxed); }

/* Of two cores that each set a flag and then get the other's, at least one sees the new value. */
static void set(atomic_bool *flag, bool value) {
  atomic_store_explicit(flag, value, memory_order_relaxed);
  atomic_thread_fence(memory_order_seq_cst);
}

static TaskHandle_t task_of(unsigned core) {
  return atomic_load_explicit(&all_cores[core].task, memory_order_relaxed);
}

static void set_task(unsigned core, TaskHandle_t task) {
  atomic_store_explicit(&all_cores[core].task, task, memory_order_relaxed);
}

static UBaseType_t only(unsigned core) { return (UBaseType_t)1 << core; }

static void serve(void *argument) {
  struct core *core = argument;
#ifdef portTASK_USES_FLOATING_POINT
  portTASK_USES_FLOATING_POINT();
#endif
  for (;;) {
    take(&core->started);
    fp_set_control(post.fp_control);
    fp_take_flags();
    post.job(post.argument, core - all_cores);
    give(&core->finished);
  }
}

static void prepare(unsigned number, UBaseType_t priority) {
  struct core *core = &all_cores[number];
  if (!core->woken.handle)
    create(&core->woken);
  if (number == 0) {
    set_task(0, xTaskGetCurrentTaskHandle());
  } else if (task_of(number)) {
    vTaskPrioritySet(task_of(number), priority);
  } else {
    create(&core->started);
    create(&core->finished);
    set_task(number, xTaskCreateStaticAffinitySet(serve, "kpn", STACK_WORDS, core, priority,
                                                  workers[number - 1].stack,
                                                  &workers[number - 1].task, only(number)));
  }
}

bool kpn_port_enter(unsigned cores) {
  /* The kernel may be asked nothing until the first test has passed. */
  if (!KPN_FREERTOS_MAY_BLOCK() || get(&is_reserved) || cores > configNUMBER_OF_CORES ||
      xTaskGetSchedulerState() != taskSCHEDULER_RUNNING ||
      !(vTaskCoreAffinityGet(NULL) & only(0)) || fp_traps(fp_control()))
    return false;
  taskENTER_CRITICAL();
  /* Pairs with the release in kpn_port_leave. */
  bool was_free = !atomic_load_explicit(&is_reserved, memory_order_acquire);
  if (was_free)
    set(&is_reserved, true);
  taskEXIT_CRITICAL();
  return was_free;
}

void kpn_port_leave(void) { atomic_store_explicit(&is_reserved, false, memory_order_release); }

bool kpn_port_run(unsigned cores, void (*job)(void *, unsigned), void *argument) {
  UBaseType_t affinity = vTaskCoreAffinityGet(NULL), priority = uxTaskPriorityGet(NULL);
  vTaskCoreAffinitySet(NULL, only(0));
  post.job = job;
  post.argument = argument;
  post.cores = cores;
  post.fp_control = fp_control();
  for (unsigned core = 0; core < cores; core++)
    prepare(core, priority);
  for (unsigned core = 1; core < cores; core++)
    give(&all_cores[core].started);
  job(argument, 0);
  for (unsigned core = 1; core < cores; core++)
    take(&all_cores[core].finished);
  set_task(0, NULL);
  vTaskCoreAffinitySet(NULL, affinity);
  return true;
}

bool kpn_port_wait(unsigned number) {
  struct core *core = &all_cores[number];
  for (unsigned polls = POLLS; polls && !get(&core->is_woken); polls--)
    ;
  if (!get(&core->is_woken)) {
    set(&core->is_blocking, true);
    while (!get(&core->is_woken))
      take(&core->woken);
    set(&core->is_blocking, false);
  }
  /* A wake-up that this overwrites is not lost: the caller then sees what was stored before it. */
  set(&core->is_woken, false);
  return true;
}

static bool is_in_job(void) {
  TaskHandle_t task = KPN_FREERTOS_MAY_BLOCK() ? xTaskGetCurrentTaskHandle() : NULL;
  for (unsigned core = 0; task && core < configNUMBER_OF_CORES; core++)
    if (task_of(core) == task)
      return true;
  return false;
}

void kpn_port_wake(void) {
  /* A network that takes turns on one core calls this too, even from an interrupt handler. */
  if (!is_in_job())
    return;
  atomic_thread_fence(memory_order_seq_cst);
  for (struct core *core = all_cores; core < all_cores + post.cores; core++) {
    if (get(&core->is_woken))
      continue;
    set(&core->is_woken, true);
    if (get(&core->is_blocking))
      give(&core->woken);
  }
}

int *kpn_port_errno(void) { return &errno; }

uintptr_t kpn_port_swap_fp_flags(uintptr_t flags) { return fp_swap_flags(flags); }

uintptr_t kpn_port_readable(const void *start, uintptr_t bytes) {
  return bytes == 0 || kpn_board_readable(start, bytes);
}
