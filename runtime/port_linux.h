/* Shared by the files of the Linux port, which include it first.
 *
 * A program may define its own `read`, `poll` or `time`, and the runtime is linked into it. So the
 * port calls syscall() wherever libc adds nothing. That is no cancellation point either. */
#ifndef KPN_PORT_LINUX_H
#define KPN_PORT_LINUX_H

#define _GNU_SOURCE
#define _FILE_OFFSET_BITS 64

#include "arith.h"
#include "port.h"
#include <sys/syscall.h>
#include <unistd.h>

/* The timeout of the two calls below. Newer 32-bit targets have only their 64-bit forms. */
#ifdef SYS_futex
typedef long kernel_time;
#else
typedef int64_t kernel_time;
#define SYS_futex SYS_futex_time64
#define SYS_ppoll SYS_ppoll_time64
#endif

struct kernel_timeout {
  kernel_time seconds, nanoseconds;
};

static inline struct kernel_timeout kernel_timeout(uint64_t ns) {
  return (struct kernel_timeout){ns / 1000000000, ns % 1000000000};
}

#endif
