/* What port.c needs of FreeRTOSConfig.h. */
#ifndef KPN_FREERTOS_CONFIGURATION_H
#define KPN_FREERTOS_CONFIGURATION_H

#include "FreeRTOS.h"
#include <stdbool.h>
#include <stdint.h>

#if configNUMBER_OF_CORES < 2
#error "kpn needs FreeRTOS 11 or later, with configNUMBER_OF_CORES at least 2"
#endif
#if configUSE_CORE_AFFINITY != 1
#error "set configUSE_CORE_AFFINITY to 1: kpn pins a task to each core"
#endif
#if configUSE_PREEMPTION != 1
#error "set configUSE_PREEMPTION to 1: a mapped loop blocks where the plain one would not yield"
#endif
#if configSUPPORT_STATIC_ALLOCATION != 1
#error "set configSUPPORT_STATIC_ALLOCATION to 1: kpn's tasks and semaphores are static"
#endif
#if INCLUDE_uxTaskPriorityGet != 1 || INCLUDE_vTaskPrioritySet != 1
#error "set INCLUDE_uxTaskPriorityGet and INCLUDE_vTaskPrioritySet to 1: workers take a priority"
#endif
#if INCLUDE_xTaskGetSchedulerState != 1
#error "set INCLUDE_xTaskGetSchedulerState to 1: kpn blocks only while the scheduler runs"
#endif
#if portUSING_MPU_WRAPPERS == 1
#error "kpn's workers use the calling task's memory, so the MPU wrappers must be off"
#endif
#if defined(__ARM_FP) && defined(configENABLE_FPU) && configENABLE_FPU != 1
#error "set configENABLE_FPU to 1, or compile for software floating point"
#endif

/* configUSE_NEWLIB_REENTRANT switches one pointer for all cores, and configUSE_POSIX_ERRNO one
 * variable. */
#if !KPN_FREERTOS_ERRNO_IS_PER_TASK &&                                                             \
    (configUSE_C_RUNTIME_TLS_SUPPORT != 1 || configUSE_NEWLIB_REENTRANT == 1)
#error "each task needs its own errno: set configUSE_PICOLIBC_TLS or KPN_FREERTOS_ERRNO_IS_PER_TASK"
#endif

#ifndef KPN_FREERTOS_STACK_BYTES
#error "define KPN_FREERTOS_STACK_BYTES as each worker's stack, as deep as that of a loop's task"
#endif

/* False in an interrupt handler, in a critical section and while interrupts are masked. The kernel
 * has no such test for all processors. */
#ifndef KPN_FREERTOS_MAY_BLOCK
#if __ARM_ARCH_PROFILE == 'M'
#define KPN_FREERTOS_MAY_BLOCK cortex_m_may_block
static inline bool cortex_m_may_block(void) {
  uint32_t exception, primask, basepri = 0, faultmask = 0;
  __asm__ volatile("mrs %0, ipsr\n\tmrs %1, primask" : "=r"(exception), "=r"(primask));
#if __ARM_ARCH_ISA_THUMB >= 2
  __asm__ volatile("mrs %0, basepri\n\tmrs %1, faultmask" : "=r"(basepri), "=r"(faultmask));
#endif
  return !(exception | primask | basepri | faultmask);
}
#else
#error "define KPN_FREERTOS_MAY_BLOCK() as false in interrupt handlers and with interrupts masked"
#endif
#endif

#endif
