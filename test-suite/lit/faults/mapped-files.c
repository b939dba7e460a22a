// A network stays idle if its streams change a mapping that it uses, or the other way round, and
// runs if they are different files. The loops cannot tell where their pointers lead.
//
// RUN: %same %s
// RUN: env KPN_OPTIONS=--cores=2 %same %s

#include "../Inputs/work.h"
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum { N = 1500, BYTES = 4 * (N + 1) };

static int new_file(const char *name) {
  int fd = open(name, O_RDWR | O_CREAT, 0600);
  if (ftruncate(fd, BYTES))
    _exit(2);
  return fd;
}

static unsigned *map(int fd, int rights, int kind) { return mmap(0, BYTES, rights, kind, fd, 0); }

NOINLINE void private_mapping_of_output(const unsigned *in, int fd) {
  for (int i = 0; i < N; i++) { // IDLE
    unsigned next = churn(in[i] + 1);
    write(fd, &next, 4);
  }
}

NOINLINE void mapping_of_unbuffered_output(const unsigned *in, FILE *file) {
  for (int i = 0; i < N; i++) { // IDLE
    unsigned next = churn(in[i] + 2);
    fwrite(&next, 4, 1, file);
  }
}

NOINLINE void stores_to_input(unsigned *out, int fd) {
  unsigned value;
  for (int i = 1; i <= N && read(fd, &value, 4) == 4; i++) // IDLE
    out[i] = churn(value + 3);
}

NOINLINE void stores_to_another_file(unsigned *out, int fd) {
  unsigned value;
  for (int i = 1; i <= N && read(fd, &value, 4) == 4; i++) // RUNS
    out[i] = churn(value + 4);
}

NOINLINE void writes_another_file(const unsigned *in, int fd) {
  for (int i = 0; i < N; i++) { // RUNS
    unsigned next = churn(in[i] + 5);
    write(fd, &next, 4);
  }
}

NOINLINE void writes_a_pipe(const unsigned *in, int fd) {
  for (int i = 0; i < N; i++) { // RUNS
    unsigned next = churn(in[i] + 6);
    write(fd, &next, 4);
  }
}

int main(void) {
  int a = new_file("a"), b = new_file("b"), c = new_file("c"), d = new_file("d"), ends[2];
  lseek(a, 4, SEEK_SET);
  private_mapping_of_output(map(a, PROT_READ, MAP_PRIVATE), a);

  FILE *file = fdopen(b, "r+");
  setvbuf(file, 0, _IONBF, 0);
  fseek(file, 4, SEEK_SET);
  mapping_of_unbuffered_output(map(b, PROT_READ, MAP_SHARED), file);

  unsigned *shared = map(c, PROT_READ | PROT_WRITE, MAP_SHARED);
  stores_to_input(shared, c);
  lseek(a, 0, SEEK_SET);
  stores_to_another_file(map(new_file("e"), PROT_READ | PROT_WRITE, MAP_SHARED), a);
  writes_another_file(shared, d);

  static char piped[4 * N];
  if (pipe(ends))
    return 2;
  writes_a_pipe(shared, ends[1]);
  fwrite(piped, 1, read(ends[0], piped, sizeof piped), stdout);
}
