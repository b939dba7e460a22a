/* Core 0 leaves reset here, and lets core 1 do the same. */
#include "registers.h"

#if KPN_BOARD_CORES > 2
#error "the AN521 has two cores"
#endif

#define INTERRUPTS 124
#define SYS_WRITE0 0x04
#define SYS_EXIT 0x18
#define RUN_TIME_ERROR 0x20023

  .syntax unified

/* A program takes an exception by defining the handler, under its name in CMSIS. */
  .macro vector handler
  .weak \handler
  .thumb_set \handler, unhandled
  .word \handler
  .endm
  .macro interrupt_vector number
  vector Interrupt\number\()_Handler
  .endm

  .section .boot, "a"
  .balign 1024
vectors:
  .word __ram_end, kpn_board_entry
  .irp name, NMI, HardFault, MemManage, BusFault, UsageFault, SecureFault
  vector \name\()_Handler
  .endr
  .word 0, 0, 0
  vector SVC_Handler
  vector DebugMon_Handler
  .word 0
  vector PendSV_Handler
  vector SysTick_Handler
  .altmacro
  .set .Lnumber, 0
  .rept INTERRUPTS
  interrupt_vector %.Lnumber
  .set .Lnumber, .Lnumber + 1
  .endr
  .noaltmacro

  .section .text.entry, "ax"
  .globl kpn_board_entry
  .thumb_func
kpn_board_entry:
  ldr r0, =CPU_IDENTITY
  ldr r0, [r0]
  ldr r1, =__ram_end
  ldr r2, =__stack_bytes
  mls r1, r0, r2, r1
  mov sp, r1
  subs r1, r1, r2
  msr msplim, r1 /* a stack that overflows faults */
#if KPN_BOARD_CORES > 1
  cbnz r0, 1f
  ldr r1, =INITSVTOR1
  ldr r2, =vectors
  str r2, [r1]
  ldr r1, =CPUWAIT
  str r0, [r1]
1:
#endif
  b kpn_board_start

/* Ends QEMU with a failure, and uses no stack. */
  .thumb_func
unhandled:
  movs r0, #SYS_WRITE0
  adr r1, 1f
  bkpt 0xab
  movs r0, #SYS_EXIT
  ldr r1, =RUN_TIME_ERROR
  bkpt 0xab
  .balign 4
1:
  .asciz "a fault, or an interrupt with no handler\n"
  .balign 4

/* The processor has no thread pointer, and picolibc's two functions keep one for all cores. */
  .text
  .globl _set_tls, __aeabi_read_tp
  .thumb_func
_set_tls:
  ldr r1, =__arm32_tls_tcb_offset
  subs r0, r0, r1
  ldr r1, =CPU_IDENTITY
  ldr r1, [r1]
  ldr r2, =thread_pointers
  str r0, [r2, r1, lsl #2]
  bx lr

/* Its callers count on r1 to r3 being kept. */
  .thumb_func
__aeabi_read_tp:
  ldr r0, =CPU_IDENTITY
  ldr r0, [r0]
  ldr r12, =thread_pointers
  ldr r0, [r12, r0, lsl #2]
  bx lr

  .data /* they are set before .bss is cleared */
  .balign 4
thread_pointers:
  .space 4 * KPN_BOARD_CORES
