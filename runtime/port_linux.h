/* Shared by the files of the Linux port, which include it first.
 *
 * The runtime is linked into a program that may define any name that ISO C leaves free, such as
 * `read`, `mmap` or `sysconf`. So the port enters the kernel by itself, which also leaves errno
 * alone and is no cancellation point. Of libc it calls what ISO C names, the reserved aliases that
 * glibc exports, and what it finds in libc's own table of symbols.
 *
 * The same code serves musl, which a target triple need not name. So all that only one of the two
 * has is a weak reference. musl has few reserved aliases, and there the port calls POSIX's names.
 */
#ifndef KPN_PORT_LINUX_H
#define KPN_PORT_LINUX_H

#define _GNU_SOURCE
/* With these, `struct stat` is the kernel's on every target. */
#define _FILE_OFFSET_BITS 64
#undef _TIME_BITS

#include "arith.h"
#include "port.h"
#include <sys/auxv.h>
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
/* False unless it has read them all. */
bool kpn1_kernel_read_at(int fd, void *to, size_t bytes, long offset);
/* As getauxval. */
unsigned long kpn1_auxiliary(unsigned long type);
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

/* Whether this runtime has started a thread. */
extern _Atomic bool kpn1_has_started_thread;

/* ---- port_linux_locks.c ---- */

/* Whether the caller is the only thread, apart from the helpers that have been counted. */
bool kpn1_is_alone(void);
/* Before a thread is started. */
void kpn1_install_wrappers(void);

/* ---- port_linux_symbols.c: both return null if there is no such function or variable ---- */

void *kpn1_find_in_vdso(const char *name);
/* Only where libc is a shared object. */
void *kpn1_find_in_libc(const char *name);

/* Whether the program, or a library other than libc, may use a name that ends like this. */
bool kpn1_is_imported(const char *ending);

/* ---- glibc or musl ---- */

#define WEAK __attribute__((weak))

extern WEAK char __libc_single_threaded, _IO_2_1_stdout_;

static inline bool is_glibc(void) { return &__libc_single_threaded || &_IO_2_1_stdout_; }

/* Null if a static program has taken `name`: a weak reference takes nothing out of an archive, so
 * it is `name` that brings the `alias` along. */
#define RESERVED(alias, name) (is_glibc() ? alias : name)

/* Both export these without declaring them. */
struct _pthread_cleanup_buffer;
void _pthread_cleanup_push(struct _pthread_cleanup_buffer *, void (*handler)(void *), void *);
void _pthread_cleanup_pop(struct _pthread_cleanup_buffer *, int execute);

#endif
