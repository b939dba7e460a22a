// write() changes a file that the loop reads through a shared mapping.
//
// RUN: %same %s
// RUN: env KPN_OPTIONS=--cores=2 %same %s

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static unsigned work(unsigned x) {
  for (int k = 0; k < 2000; k++)
    x = (x ^ x >> 13) * 2654435761u + k;
  return x;
}

int main(void) {
  int fd = fileno(tmpfile());
  unsigned x = 1;
  if (ftruncate(fd, 80004) || write(fd, &x, 4) != 4)
    return 1;
  const unsigned *map = mmap(0, 80004, PROT_READ, MAP_SHARED, fd, 0);
  for (int i = 0; i < 20000; i++) { // IDLE
    unsigned next = work(work(map[i]));
    write(fd, &next, 4);
  }
  printf("%u\n", map[20000]);
}
