// dlclose leaves no helper behind, and the shared object can be loaded again.
//
// RUN: env KPN_OPTIONS=--force %kpn-cc -g -fPIC -shared -DNAME=work %S/Inputs/loops.c -o %t.so
// RUN: %cc -fPIC -shared -DNAME=work %S/Inputs/loops.c -o %t.plain.so
// RUN: %cc %s -o %t && %t %t.plain.so > %t.expected
// RUN: rm -f %t.stats && env KPN_WORKERS=3 KPN_STATS=%t.stats %t %t.so > %t.out
// RUN: cmp %t.expected %t.out && FileCheck %s --input-file=%t.stats
//
// CHECK-COUNT-3: workers=3 {{.*}} line=12

#include <assert.h>
#include <dlfcn.h>
#include <sys/stat.h>
#include <unistd.h>

static int threads(void) {
  struct stat tasks;
  assert(!stat("/proc/self/task", &tasks));
  return tasks.st_nlink - 2;
}

int main(int argc, char **argv) {
  alarm(120);
  for (int round = 0; round < 3; round++) {
    void *library = dlopen(argv[1], RTLD_NOW);
    assert(library);
    ((int (*)(void))dlsym(library, "work"))();
    assert(!dlclose(library) && !dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD));
    // A helper that was left behind would fault here. One that was joined is listed a moment longer.
    while (threads() > 1)
      usleep(1000);
  }
}
