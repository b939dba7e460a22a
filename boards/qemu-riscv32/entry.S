/* With no firmware, every hart starts here in machine mode. */
  .section .text.entry, "ax"
  .globl kpn_board_entry
kpn_board_entry:
  csrr t0, mhartid
  li t1, KPN_BOARD_CORES
  bgeu t0, t1, 2f
  lui t1, %hi(__stack_bytes)
  addi t1, t1, %lo(__stack_bytes)
  mul t0, t0, t1
  la sp, __ram_end
  sub sp, sp, t0
  csrwi mie, 8 /* a software interrupt ends a wfi, and is never taken */
  tail kpn_board_start
2:
  wfi
  j 2b
