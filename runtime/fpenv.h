/* The floating-point environment, without <fenv.h>, whose functions would need -lm.
 *
 *     fp_control, fp_set_control   rounding, flush-to-zero and trap masks
 *     fp_traps                     whether that control word lets an exception trap
 *     fp_flags                     the sticky flags
 *     fp_take_flags                returns the sticky flags and clears them
 *     fp_raise_flags               sets sticky flags, without trapping */
#ifndef KPN_FPENV_H
#define KPN_FPENV_H

#include "abi.h"
#include <stdbool.h>

#if defined(__x86_64__) || (defined(__i386__) && defined(__SSE__))

/* The control word is the x87's above MXCSR's. The two units number their flags alike and
 * fetestexcept merges them, so all flags are handed back in MXCSR. */
enum { FP_FLAGS = 0x3f, FP_MASKS = FP_FLAGS << 16 | FP_FLAGS << 7 };

static inline uint32_t fp_read_mxcsr(void) {
  uint32_t mxcsr;
  __asm__ volatile("stmxcsr %0" : "=m"(mxcsr) : : "memory");
  return mxcsr;
}
static inline void fp_write_mxcsr(uint32_t mxcsr) {
  __asm__ volatile("ldmxcsr %0" : : "m"(mxcsr) : "memory");
}

static inline kpn_word fp_control(void) {
  uint16_t x87;
  __asm__ volatile("fnstcw %0" : "=m"(x87) : : "memory");
  return (kpn_word)x87 << 16 | (fp_read_mxcsr() & 0xffff & ~FP_FLAGS);
}
static inline void fp_set_control(kpn_word control) {
  uint16_t x87 = control >> 16;
  __asm__ volatile("fldcw %0" : : "m"(x87) : "memory");
  fp_write_mxcsr((control & 0xffff) | (fp_read_mxcsr() & FP_FLAGS));
}
static inline bool fp_traps(kpn_word control) { return (control & FP_MASKS) != FP_MASKS; }
static inline kpn_word fp_flags(void) {
  uint16_t x87;
  __asm__ volatile("fnstsw %0" : "=m"(x87) : : "memory");
  return (fp_read_mxcsr() | x87) & FP_FLAGS;
}
static inline kpn_word fp_take_flags(void) {
  uint16_t x87;
  uint32_t mxcsr = fp_read_mxcsr();
  __asm__ volatile("fnstsw %0" : "=m"(x87) : : "memory");
  if (x87 & FP_FLAGS)
    __asm__ volatile("fnclex" : : : "memory");
  if (mxcsr & FP_FLAGS)
    fp_write_mxcsr(mxcsr & ~FP_FLAGS);
  return (mxcsr | x87) & FP_FLAGS;
}
static inline void fp_raise_flags(kpn_word flags) { fp_write_mxcsr(fp_read_mxcsr() | flags); }

#else

/* The other targets have a control and a status register, which may be one and the same. */
#if defined(__aarch64__)
enum { FP_FLAGS = 0x0800009f, FP_TRAPS = 0x9f00 };
#define FP_READ_CONTROL "mrs %0, fpcr"
#define FP_WRITE_CONTROL "msr fpcr, %0"
#define FP_READ_STATUS "mrs %0, fpsr"
#define FP_WRITE_STATUS "msr fpsr, %0"
#define FP_SHARED_BITS 0
#elif defined(__arm__) && defined(__ARM_FP)
enum { FP_FLAGS = 0x0800009f, FP_TRAPS = 0x9f00 };
#define FP_READ_CONTROL "vmrs %0, fpscr"
#define FP_WRITE_CONTROL "vmsr fpscr, %0"
#define FP_READ_STATUS FP_READ_CONTROL
#define FP_WRITE_STATUS FP_WRITE_CONTROL
#define FP_SHARED_BITS FP_FLAGS
#elif defined(__riscv_flen)
enum { FP_FLAGS = 0x1f, FP_TRAPS = 0 };
#define FP_READ_CONTROL "frrm %0"
#define FP_WRITE_CONTROL "fsrm %0"
#define FP_READ_STATUS "frflags %0"
#define FP_WRITE_STATUS "fsflags %0"
#define FP_SHARED_BITS 0
#elif defined(__arm__) || defined(__riscv)
/* Software floating point has no environment. */
enum { FP_FLAGS = 0, FP_TRAPS = 0 };
#define FP_READ_CONTROL ""
#define FP_WRITE_CONTROL ""
#define FP_READ_STATUS ""
#define FP_WRITE_STATUS ""
#define FP_SHARED_BITS 0
#else
#error "no access to this target's floating-point environment"
#endif

static inline kpn_word fp_read_status(void) {
  kpn_word status = 0;
  __asm__ volatile(FP_READ_STATUS : "+r"(status) : : "memory");
  return status;
}
static inline void fp_write_status(kpn_word status) {
  __asm__ volatile(FP_WRITE_STATUS : : "r"(status) : "memory");
}

static inline kpn_word fp_control(void) {
  kpn_word control = 0;
  __asm__ volatile(FP_READ_CONTROL : "+r"(control) : : "memory");
  return control & ~(kpn_word)FP_SHARED_BITS;
}
static inline void fp_set_control(kpn_word control) {
  control |= fp_read_status() & FP_SHARED_BITS;
  __asm__ volatile(FP_WRITE_CONTROL : : "r"(control) : "memory");
}
static inline bool fp_traps(kpn_word control) { return control & FP_TRAPS; }
static inline kpn_word fp_flags(void) { return fp_read_status() & FP_FLAGS; }
static inline kpn_word fp_take_flags(void) {
  kpn_word status = fp_read_status();
  if (status & FP_FLAGS)
    fp_write_status(status & ~(kpn_word)FP_FLAGS);
  return status & FP_FLAGS;
}
static inline void fp_raise_flags(kpn_word flags) { fp_write_status(fp_read_status() | flags); }

#endif

static inline kpn_word fp_swap_flags(kpn_word flags) {
  kpn_word before = fp_take_flags();
  if (flags)
    fp_raise_flags(flags);
  return before;
}

#endif
