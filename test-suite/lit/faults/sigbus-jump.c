// A handler that jumps away from a fault must run on the caller, so such a file is left alone.
//
// RUN: %cc -c %s -o %t.plain.o
// RUN: %kpn-cc -Rpass-missed=kpn -c %s -o %t.o 2>&1 | FileCheck %s
// RUN: cmp %t.o %t.plain.o
// CHECK: not parallelised: this file handles SIGBUS or SIGSEGV

#define _GNU_SOURCE
#include <math.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>
static double work(double x) {
  double s = 0;
  for (int k = 1; k <= 300; k++) s += sin(x * k) / k;
  return s;
}
static sigjmp_buf recover;
static void on_bus(int number) { (void)number; siglongjmp(recover, 1); }
static double out[20000];
__attribute__((noinline)) static void scan(const unsigned char *map, int n) {
  for (int i = 0; i < n; i++) out[i] = work(i + map[i * 16]);
}
int main(int argc, char **argv) {
  int fd = fileno(tmpfile());
  if (ftruncate(fd, 40 * 4096)) return 2; /* shorter than the mapping */
  const unsigned char *map = mmap(0, 20000 * 16, PROT_READ, MAP_SHARED, fd, 0);
  sigaction(SIGBUS, &(struct sigaction){.sa_handler = on_bus}, 0);
  static int truncated;
  while (truncated < 5) {
    if (sigsetjmp(recover, 1)) { truncated++; continue; }
    scan(map, 19999 + argc);
  }
  printf("truncated %d times, %.9f, on the main thread: %d\n", truncated, out[100], gettid() == getpid());
  return 0;
}
