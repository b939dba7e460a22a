/* Core 0 starts here at EL1, and has PSCI start the others here too. Memory is coherent and takes
 * unaligned accesses only once the MMU says so, so each core turns that on first. */
#define PSCI_CPU_ON 0xc4000003
#define MEMORY_TYPES 0xff00     /* 0: device; 1: write-back */
#define TRANSLATION 0x803520    /* 4 GiB in 4 KiB granules, cached, inner shareable; no TTBR1 */
#define MMU_AND_CACHES 0x1005
#define DEVICE_BLOCK 0x60000000000401 /* accessed, never executed */
#define MEMORY_BLOCK 0x705            /* accessed, inner shareable, type 1 */

  .section .text.entry, "ax"
  .globl kpn_board_entry
kpn_board_entry:
  mov x0, #(3 << 20) /* floating point does not trap */
  msr cpacr_el1, x0
  mov x0, #MEMORY_TYPES
  msr mair_el1, x0
  ldr x0, =TRANSLATION
  msr tcr_el1, x0
  adr x0, identity_map
  msr ttbr0_el1, x0
  tlbi vmalle1
  dsb nsh
  isb
  mrs x0, sctlr_el1
  mov x1, #MMU_AND_CACHES
  orr x0, x0, x1
  bic x0, x0, #2 /* no alignment check */
  msr sctlr_el1, x0
  isb

  mrs x19, mpidr_el1
  and x19, x19, #0xff
  ldr x0, =__ram_end
  ldr x1, =__stack_bytes
  msub x0, x19, x1, x0
  mov sp, x0
  cbnz x19, 2f
1:
  add x19, x19, #1
  cmp x19, #KPN_BOARD_CORES
  b.hs 2f
  ldr x0, =PSCI_CPU_ON
  mov x1, x19
  adr x2, kpn_board_entry
  hvc #0
  b 1b
2:
  b kpn_board_start

  .balign 64
identity_map: /* a block for each GiB */
  .quad DEVICE_BLOCK, 0x40000000 + MEMORY_BLOCK, 0, 0
