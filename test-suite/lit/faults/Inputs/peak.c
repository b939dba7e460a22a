// peak MEGABYTES COMMAND...: fails if the command does, or if it ever has more than that resident.

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv) {
  if (fork() == 0)
    return execv(argv[2], argv + 2);
  int status;
  struct rusage usage;
  wait3(&status, 0, &usage);
  fprintf(stderr, "peak: %ld MB\n", usage.ru_maxrss / 1000);
  return status || usage.ru_maxrss / 1000 > atoi(argv[1]);
}
