/* System calls without libc, and the text files through which the kernel answers the rest. */
#include "port_linux.h"

#include "system_call.h"

#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/uio.h>

__attribute__((noinline)) long kpn1_kernel(long number, long a, long b, long c, long d, long e,
                                           long f) {
  return system_call(number, a, b, c, d, e, f);
}

void *kpn1_kernel_map(size_t bytes, int sharing) {
  const unsigned long first_error = -4095;
  int kind = sharing | MAP_ANONYMOUS | MAP_NORESERVE;
#ifdef SYS_mmap2
  unsigned long start = KERNEL(mmap2, NULL, bytes, PROT_READ | PROT_WRITE, kind, -1, 0);
#else
  unsigned long start = KERNEL(mmap, NULL, bytes, PROT_READ | PROT_WRITE, kind, -1, 0);
#endif
  return start < first_error ? (void *)start : NULL;
}

bool kpn1_kernel_status(int fd, struct stat *status) {
#ifdef SYS_fstat64
  return KERNEL(fstat64, fd, status) == 0;
#else
  return KERNEL(fstat, fd, status) == 0;
#endif
}

int64_t kpn1_kernel_seek(int fd, int64_t offset, int whence) {
#ifdef SYS__llseek
  return KERNEL(_llseek, fd, offset >> 32, offset, &offset, whence) ? -1 : offset;
#else
  return KERNEL(lseek, fd, offset, whence);
#endif
}

/* Unlike pread's, its offset is in the same registers on every target. */
bool kpn1_kernel_read_at(int fd, void *to, size_t bytes, long offset) {
  struct iovec whole = {to, bytes};
  return KERNEL(preadv, fd, &whole, 1, offset, 0) == (long)bytes;
}

WEAK __typeof__(getauxval) __getauxval;
extern WEAK const ElfW(auxv_t) * _dl_auxv; /* in a static program */

unsigned long kpn1_auxiliary(unsigned long type) {
  if (RESERVED(__getauxval, getauxval))
    return RESERVED(__getauxval, getauxval)(type);
  const ElfW(auxv_t) *entry = _dl_auxv;
  while (entry->a_type != AT_NULL && entry->a_type != type)
    entry++;
  return entry->a_type == AT_NULL ? 0 : entry->a_un.a_val;
}

uint64_t kpn1_kernel_limit(int resource) {
  uint64_t limits[2];
  return KERNEL(prlimit64, 0, resource, NULL, limits) ? UINT64_MAX : limits[0];
}

bool kpn1_read_lines(const char *path, bool (*visit)(char *line, void *), void *context) {
  long fd = KERNEL(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC), bytes = -1;
  if (fd < 0)
    return false;
  char block[1024], line[512];
  size_t length = 0;
  for (bool goes_on = true; goes_on && (bytes = KERNEL(read, fd, block, sizeof block)) > 0;) {
    for (long i = 0; goes_on && i < bytes; i++) {
      if (block[i] == '\n') {
        line[length] = 0;
        length = 0;
        goes_on = visit(line, context);
      } else if (length + 1 < sizeof line) {
        line[length++] = block[i];
      }
    }
  }
  KERNEL(close, fd);
  return bytes >= 0;
}

uint64_t kpn1_parse_number(char **text, unsigned radix) {
  char *at = *text;
  while (*at == ' ' || *at == '\t')
    at++;
  uint64_t number = 0;
  for (unsigned digit; (digit = *at >= 'a'   ? *at - 'a' + 10
                                : *at <= '9' ? *at - '0'
                                             : 99) < radix;
       at++)
    number = number * radix + digit;
  *text = at + (*at != 0);
  return number;
}
