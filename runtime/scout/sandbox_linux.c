#include "../port_linux.h"

#include "sandbox.h"
#include <asm/hwcap2.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>

enum { MOST_FILES = 128, PAGE = 4096 };

/* Of each file that the copy reads; negative for the other descriptors. */
static int64_t offsets[MOST_FILES];
/* The child of a copy, while it has one. */
static volatile long branch;

void *kpn1_sandbox_share(size_t bytes) { return kpn1_kernel_map(bytes, MAP_SHARED); }

void *kpn1_sandbox_keep(size_t bytes) {
  void *start = kpn1_port_map(bytes);
  if (!start || KERNEL(madvise, start, bytes, MADV_WIPEONFORK) == 0)
    return start;
  kpn1_port_unmap(start, bytes);
  return NULL;
}

void kpn1_sandbox_clear(void *start, size_t bytes) {
  size_t head = min(-(uintptr_t)start % PAGE, bytes), pages = (bytes - head) & -PAGE;
  memset(start, 0, head);
  if (KERNEL(madvise, (char *)start + head, pages, MADV_DONTNEED))
    pages = 0;
  memset((char *)start + head + pages, 0, bytes - head - pages);
}

/* Reads of constants are not tracked, so not even those with addresses in them may be writable. */
static bool protects_constants(void) {
  const Elf64_Phdr *segments = (const Elf64_Phdr *)kpn1_auxiliary(AT_PHDR);
  for (unsigned long left = kpn1_auxiliary(AT_PHNUM); left--;)
    if (segments[left].p_type == PT_GNU_RELRO)
      return true;
  return false;
}

uint64_t kpn1_sandbox_weight(void) {
  /* A program that locks its memory wants no page faults, and a copy would cause them. */
  bool may_copy = is_glibc() && (uintptr_t)&offsets >= PROGRAM_START && protects_constants() &&
                  kpn1_auxiliary(AT_HWCAP2) & HWCAP2_FSGSBASE && !kpn1_auxiliary(AT_SECURE) &&
                  kpn1_port_headroom() == UINT64_MAX && kpn1_process_status("VmLck:") == 0;
  return may_copy ? times(kpn1_process_status("RssAnon:"), 1024) : UINT64_MAX;
}

long kpn1_sandbox_process(void) { return KERNEL(getpid, 0); }

uint64_t kpn1_sandbox_processor_ns(void) {
  struct kernel_time time = {0};
  KERNEL(clock_gettime, CLOCK_PROCESS_CPUTIME_ID, &time);
  return (uint64_t)time.seconds * 1000000000 + time.nanoseconds;
}

void kpn1_sandbox_end(void) {
  if (branch > 0)
    KERNEL(kill, branch, SIGKILL);
  /* An orphan would become another process's child. */
  KERNEL(wait4, -1, NULL, __WCLONE, NULL);
  for (;;)
    KERNEL(exit_group, 0);
}

static long must(long result) {
  if (result < 0)
    kpn1_sandbox_end();
  return result;
}

static void replace_descriptor(int fd, long with) { must(KERNEL(dup3, must(with), fd, 0)); }

/* An empty file may be one of those in /proc whose contents a read takes away. To open a file again
 * would break a lease on it. */
static void replace_files(void) {
  must(KERNEL(close_range, MOST_FILES, ~0u, 0));
  long opened = must(KERNEL(open, "/dev/null", O_WRONLY));
  long sink = must(KERNEL(fcntl, opened, F_DUPFD, MOST_FILES));
  KERNEL(close, opened);
  for (int fd = 0; fd < MOST_FILES; fd++) {
    struct stat status;
    long flags = KERNEL(fcntl, fd, F_GETFL);
    offsets[fd] = -1;
    if (flags < 0)
      continue;
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    bool is_input = (flags & (O_ACCMODE | O_PATH)) == O_RDONLY && kpn1_kernel_status(fd, &status) &&
                    S_ISREG(status.st_mode) && status.st_size > 0 &&
                    KERNEL(fcntl, fd, F_GETLEASE) == F_UNLCK;
    long own = is_input ? KERNEL(open, path, O_RDONLY | O_NONBLOCK) : -1;
    if (own >= 0)
      offsets[fd] = kpn1_kernel_seek(own, kpn1_kernel_seek(fd, 0, SEEK_CUR), SEEK_SET);
    replace_descriptor(fd, own >= 0 ? own : sink);
    KERNEL(close, own);
  }
}

static void map_at(uintptr_t start, uintptr_t end, int protection) {
  int kind = MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  must(KERNEL(mmap, start, end - start, protection, kind, -1, 0));
}

/* The addresses stay taken, so that the copy's allocations land where the program's do. */
static bool cover_if_shared(const struct port_mapping *mapping, void *unused) {
  (void)unused;
  if (mapping->start == FAR_CHANNEL)
    return true;
  if (mapping->start < PROGRAM_START)
    kpn1_sandbox_end();
  if ((mapping->shared && mapping->writable) || mapping->is_device)
    map_at(mapping->start, mapping->end, PROT_NONE);
  return true;
}

static void replace_memory(void *shared, size_t bytes) {
  /* With an old size of 0, mremap makes a second mapping of the same shared pages. */
  must(KERNEL(mremap, shared, 0, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, FAR_CHANNEL));
  if (!kpn1_port_mappings(cover_if_shared, NULL))
    kpn1_sandbox_end();
  map_at(FAR_TRACKER, FAR_END, PROT_READ | PROT_WRITE);
  KERNEL(madvise, FAR_TRACKER, FAR_END - FAR_TRACKER, MADV_NOHUGEPAGE);
  __asm__ volatile("wrgsbase %0" : : "r"(-SHADOW_DISTANCE) : "memory");
}

/* None of the program's handlers runs, and a fault leaves no core file and no line in a log. */
static void replace_signals(void) {
  const unsigned long has_restorer = 0x04000000;
  struct {
    void (*handler)(void);
    unsigned long flags;
    void (*restorer)(void);
    uint64_t blocked;
  } action = {kpn1_sandbox_end, has_restorer, kpn1_sandbox_end, UINT64_MAX};
  static const char fatal[] = {SIGALRM, SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};
  uint64_t blocked = UINT64_MAX;
  for (size_t i = 0; i < sizeof fatal; i++) {
    must(KERNEL(rt_sigaction, fatal[i], &action, NULL, sizeof blocked));
    blocked &= ~(1ul << (fatal[i] - 1));
  }
  must(KERNEL(rt_sigprocmask, SIG_SETMASK, &blocked, NULL, sizeof blocked));
  must(KERNEL(prctl, PR_SET_DUMPABLE, 0));
}

/* With no signal for its end, the child is a "clone" to wait4. */
static long fork_unseen(void) {
  long parent = KERNEL(getpid, 0), child = KERNEL(clone, 0);
  if (child == 0 && (KERNEL(prctl, PR_SET_PDEATHSIG, SIGKILL) || KERNEL(getppid, 0) != parent))
    kpn1_sandbox_end();
  return child;
}

/* The kernel would leave the two on one core for milliseconds. With no other core, this fails. */
static void move_to_other_cores(long copy) {
  unsigned char mask[1024];
  unsigned core;
  long bytes = KERNEL(sched_getaffinity, 0, sizeof mask, mask);
  if (KERNEL(getcpu, &core, NULL, NULL) || (long)core >= 8 * bytes)
    return;
  mask[core / 8] &= ~(1 << core % 8);
  KERNEL(sched_setaffinity, copy, bytes, mask);
}

long kpn1_sandbox_copy(void *shared, size_t bytes) {
  _Atomic uint32_t *is_apart = kpn1_sandbox_share(PAGE);
  if (!is_apart)
    return -1;
  uint64_t all = UINT64_MAX, blocked;
  KERNEL(rt_sigprocmask, SIG_SETMASK, &all, &blocked, sizeof all);
  long copy = fork_unseen();
  if (copy == 0) {
    replace_files();
    atomic_store(is_apart, true);
    KERNEL(futex, is_apart, FUTEX_WAKE, 1);
    kpn1_port_unmap((void *)is_apart, PAGE);
    replace_memory(shared, bytes);
    replace_signals();
    return 0;
  }
  if (copy > 0)
    move_to_other_cores(copy);
  /* Until then the copy holds the program's files open, with their locks and positions. A sleep
   * would often take longer to end. */
  for (uint64_t until = kpn1_port_now() + MICROSECONDS(500);
       copy > 0 && !atomic_load(is_apart) && kpn1_port_now() < until;)
    port_relax();
  while (copy > 0 && !atomic_load(is_apart)) {
    KERNEL(futex, is_apart, FUTEX_WAIT, false, &((struct kernel_time){0, MILLISECONDS(1)}));
    if (!atomic_load(is_apart) && kpn1_sandbox_has_ended(copy))
      copy = -1;
  }
  KERNEL(rt_sigprocmask, SIG_SETMASK, &blocked, NULL, sizeof all);
  kpn1_port_unmap((void *)is_apart, PAGE);
  return copy;
}

bool kpn1_sandbox_branch(void) {
  if ((branch = must(fork_unseen())) == 0)
    return true;
  /* Its number is no other process's until it has been waited for. */
  siginfo_t status;
  must(KERNEL(waitid, P_PID, branch, &status, WEXITED | WNOWAIT | __WCLONE, NULL));
  branch = 0;
  must(KERNEL(wait4, -1, NULL, __WCLONE, NULL));
  for (int fd = 0; fd < MOST_FILES; fd++)
    if (offsets[fd] >= 0)
      kpn1_kernel_seek(fd, offsets[fd], SEEK_SET);
  return false;
}

#define ALLOW(name)                                                                                \
  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1),                                           \
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define LOAD(member) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, member))
#define REFUSE BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM)

void kpn1_sandbox_confine(void) {
  /* Every descriptor is read-only or /dev/null, and no other can be had. */
  static const struct sock_filter rules[] = {
      LOAD(arch),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AUDIT_ARCH_X86_64, 1, 0),
      REFUSE,
      LOAD(nr),
      ALLOW(read),
      ALLOW(write),
      ALLOW(readv),
      ALLOW(writev),
      ALLOW(pread64),
      ALLOW(pwrite64),
      ALLOW(lseek),
      ALLOW(fstat),
      ALLOW(newfstatat),
      ALLOW(brk),
      ALLOW(mmap),
      ALLOW(munmap),
      ALLOW(mremap),
      ALLOW(clock_gettime),
      ALLOW(nanosleep),
      ALLOW(setitimer),
      ALLOW(getrusage),
      ALLOW(getpid),
      ALLOW(gettid),
      ALLOW(exit),
      ALLOW(exit_group),
      REFUSE,
  };
  struct sock_fprog filter = {sizeof rules / sizeof *rules, (struct sock_filter *)rules};
  KERNEL(ioperm, 0, 1 << 16, false);
  KERNEL(iopl, 0);
  must(KERNEL(prctl, PR_SET_NO_NEW_PRIVS, 1));
  must(KERNEL(seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &filter));
}

void kpn1_sandbox_allow(uint64_t ns) {
  struct itimerval timer = {.it_value = {ns / 1000000000, ns % 1000000000 / 1000}};
  KERNEL(setitimer, ITIMER_REAL, &timer, NULL);
}

uint64_t kpn1_sandbox_dirtied_bytes(void) {
  struct rusage usage = {0};
  KERNEL(getrusage, RUSAGE_SELF, &usage);
  return (uint64_t)usage.ru_minflt * PAGE;
}

void kpn1_sandbox_nap(uint64_t ns) { KERNEL(nanosleep, &((struct kernel_time){0, ns}), NULL); }

bool kpn1_sandbox_has_ended(long copy) {
  return KERNEL(wait4, copy, NULL, WNOHANG | __WCLONE, NULL) != 0;
}

void kpn1_sandbox_kill(long copy) { KERNEL(kill, copy, SIGALRM); }
