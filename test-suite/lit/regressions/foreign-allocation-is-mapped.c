// An allocator in another file may return a mapping of the file that the loop writes.
//
// RUN: %cc -c -DALLOCATOR %s -o %t.o
// RUN: %same %s %t.o

#ifdef ALLOCATOR
#include <sys/mman.h>
void *map_file(int fd, size_t n) { return mmap(0, n, PROT_READ, MAP_SHARED, fd, 0); }
#else
#include <stdio.h>
#include <unistd.h>
__attribute__((malloc)) void *map_file(int fd, size_t n);
static inline unsigned churn(unsigned x) { for (int k = 0; k < 200; k++) x = (x ^ x >> 15) * 0x2c1b3c6du + 1 + k; return x; }
enum { N = 2000 };
unsigned *keep;
static __attribute__((noinline)) void run(int fd, const unsigned *map) {
  for (int i = 0; i < N - 1; i++) { // IDLE
    unsigned x = map[i];
    for (int k = 0; k < 20; k++) x = churn(x);
    write(fd, &x, 4);
  }
}
int main(void) {
  int fd = fileno(tmpfile());
  ftruncate(fd, 4 * N), lseek(fd, 4, SEEK_SET);
  unsigned *map = keep = map_file(fd, 4 * N);
  run(fd, map);
  printf("%x\n", map[N - 1]);
}
#endif
