// write() hands a slot of shared memory back to another process, so the loop must be done with it.
// The consumer's tasks keep that order, and the producer's would not.
//
// RUN: %same %s

#include <math.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
enum { SLOTS = 4, LEN = 2048, FRAMES = 3000 };
int main(void) {
  float (*ring)[LEN] = mmap(0, SLOTS * sizeof *ring, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  int full[2], empty[2];
  if (ring == MAP_FAILED || pipe(full) || pipe(empty)) return 2;
  if (fork() == 0) { /* the camera */
    for (int f = 0; f < FRAMES; f++) { // IDLE
      unsigned char slot = f % SLOTS;
      if (f >= SLOTS && read(empty[0], &slot, 1) != 1) return 1;
      for (int k = 0; k < LEN; k++) ring[slot][k] = f + k;
      if (write(full[1], &slot, 1) != 1) return 1;
    }
    return 0;
  }
  close(full[1]);
  int in = full[0], out = empty[1];
  double total = 0;
  unsigned char slot;
  while (read(in, &slot, 1) == 1) { // RUNS
    double s = 0;
    for (int k = 0; k < LEN; k++) s += sin(ring[slot][k]);
    total += s;
    write(out, &slot, 1);
  }
  wait(0);
  printf("%.9f\n", total);
  return 0;
}
