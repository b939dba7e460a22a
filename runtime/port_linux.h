/* Shared by the files of the Linux port, which include it first.
 *
 * The runtime is linked into a program that may define any name that ISO C leaves free, such as
 * `read`, `mmap` or `sysconf`. So the port enters the kernel by itself, which also leaves errno
 * alone and is no cancellation point. Of libc it calls what ISO C names, the reserved aliases that
 * glibc exports, and what it finds in libc's own table of symbols. */
#ifndef KPN_PORT_LINUX_H
#define KPN_PORT_LINUX_H

#define _GNU_SOURCE
/* With these, `struct stat` is the kernel's on every target. */
#define _FILE_OFFSET_BITS 64
#undef _TIME_BITS

#include "arith.h"
#include "port.h"
#include <sys/stat.h>
#include <sys/syscall.h>

/* ---- port_linux_kernel.c ---- */

/* KERNEL(close, fd) returns what the system call does: an error is a negative errno. */
#define KERNEL(name, ...) KERNEL_WITH(SYS_##name, __VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define KERNEL_WITH(number, a, b, c, d, e, f, ...)                                                 \
  kpn1_kernel(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
long kpn1_kernel(long number, long, long, long, long, long, long);

/* Anonymous memory that may be read and written, or null. */
void *kpn1_kernel_map(size_t bytes, int sharing);
bool kpn1_kernel_status(int fd, struct stat *);
/* The new position, or a negative number. */
int64_t kpn1_kernel_seek(int fd, int64_t offset, int whence);
/* The soft limit, or UINT64_MAX. */
uint64_t kpn1_kernel_limit(int resource);

/* Calls `visit` for each line until it returns false. A very long line is cut short. False if the
 * file cannot be read. */
bool kpn1_read_lines(const char *path, bool (*visit)(char *line, void *), void *);
/* Moves *text past the number, and past the one character that ends it. */
uint64_t kpn1_parse_number(char **text, unsigned radix);

/* Of timeouts and clocks. */
struct kernel_time {
  long seconds, nanoseconds;
};

/* ---- port_linux_process.c ---- */

/* The number after a label in /proc/self/status, or UINT64_MAX. */
uint64_t kpn1_process_status(const char *label);

/* ---- port_linux_symbols.c: both return null if there is no such function ---- */

void *kpn1_find_in_vdso(const char *name);
/* Only where libc is a shared object. */
void *kpn1_find_in_libc(const char *name);

/* ---- glibc's reserved names for getauxval and getpagesize ---- */

unsigned long __getauxval(unsigned long type);
int __getpagesize(void);

#endif
