// A throw leaves the network. The handler for its type runs, after the destructors, whether it comes
// never, or in the first, a middle or the last iteration.
//
// RUN: %same %s --args=-1
// RUN: %same %s --args=0
// RUN: %same %s --args=301
// RUN: %same %s --args=599
// RUN: %kpn-cc -Rpass=kpn -c %s -o %t.o 2>&1 | FileCheck %s

#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <vector>

static unsigned churn(unsigned x) {
  for (int k = 0; k < 2000; k++)
    x = (x ^ x >> 15) * 0x2c1b3c6du + k;
  return x;
}

struct Noisy {
  const char *name;
  ~Noisy() { std::printf("%s is gone\n", name); }
};

static unsigned checked(int i, int bad) {
  if (i == bad) {
    Noisy inner{"inner"};
    if (i % 2)
      throw std::out_of_range("odd");
    throw i;
  }
  return churn(i);
}

__attribute__((noinline)) static void caught_here(int bad) {
  unsigned last = 0;
  try {
    Noisy outer{"outer"};
    for (int i = 0; i < 600; i++) { // GAINS
      last = checked(i, bad);
      std::printf("%x\n", last);
    }
  } catch (int where) {
    std::printf("number %d after %x\n", where, last);
  } catch (const std::exception &error) {
    std::printf("%s after %x\n", error.what(), last);
  }
}

__attribute__((noinline)) static void collect(std::vector<unsigned> &kept, int bad) {
  // CHECK: exceptions.cpp:[[#@LINE+1]]:3: remark: parallelised
  for (int i = 0; i < 600; i++) { // GAINS
    unsigned x = checked(i, bad);
    if (x % 3 == 0)
      kept.push_back(x);
  }
}

int main(int, char **argv) {
  int bad = std::atoi(argv[1]);
  caught_here(bad);
  std::vector<unsigned> kept;
  try {
    collect(kept, bad);
  } catch (...) {
    std::puts("caught by the caller");
  }
  std::printf("%zu %zu %x\n", kept.size(), kept.capacity(), kept.empty() ? 0 : kept.back());
}
