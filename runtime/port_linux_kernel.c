/* System calls without libc, and the text files through which the kernel answers the rest. */
#include "port_linux.h"

#include <fcntl.h>
#include <sys/mman.h>

__attribute__((noinline)) long kpn1_kernel(long number, long a, long b, long c, long d, long e,
                                           long f) {
#if defined(__x86_64__)
  register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
  __asm__ volatile("syscall"
                   : "+a"(number)
                   : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                   : "rcx", "r11", "memory");
  return number;
#elif defined(__aarch64__)
  register long x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c;
  register long x3 __asm__("x3") = d, x4 __asm__("x4") = e, x5 __asm__("x5") = f;
  register long x8 __asm__("x8") = number;
  __asm__ volatile("svc 0"
                   : "+r"(x0)
                   : "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5), "r"(x8)
                   : "memory");
  return x0;
#elif defined(__arm__)
  register long r0 __asm__("r0") = a, r1 __asm__("r1") = b, r2 __asm__("r2") = c;
  register long r3 __asm__("r3") = d, r4 __asm__("r4") = e, r5 __asm__("r5") = f;
  /* The number goes in r7, which may be the frame pointer and so cannot be an operand. */
  __asm__ volatile("mov ip, r7; mov r7, %1; svc 0; mov r7, ip"
                   : "+r"(r0)
                   : "r"(number), "r"(r1), "r"(r2), "r"(r3), "r"(r4), "r"(r5)
                   : "ip", "memory");
  return r0;
#elif defined(__riscv)
  register long a0 __asm__("a0") = a, a1 __asm__("a1") = b, a2 __asm__("a2") = c;
  register long a3 __asm__("a3") = d, a4 __asm__("a4") = e, a5 __asm__("a5") = f;
  register long a7 __asm__("a7") = number;
  __asm__ volatile("ecall"
                   : "+r"(a0)
                   : "r"(a1), "r"(a2), "r"(a3), "r"(a4), "r"(a5), "r"(a7)
                   : "memory");
  return a0;
#else
#error "no system calls for this processor"
#endif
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
