// A virtual call in every iteration, with a destructor waiting for an exception. With an argument, one
// of the objects throws.
//
// RUN: %same %s --args=-1 --tsan
// RUN: %same %s --args=700

#include "../Inputs/work.h"
#include <memory>
#include <vector>

struct Shape {
  virtual ~Shape() = default;
  virtual unsigned measure(int at) const = 0;
};

struct Plain : Shape {
  unsigned measure(int at) const override { return slow(slow(at)); }
};

struct Fussy : Shape {
  int bad;
  explicit Fussy(int bad) : bad(bad) {}
  unsigned measure(int at) const override {
    if (at == bad) throw at;
    return slow(at + bad);
  }
};

int main(int, char **argv) {
  std::unique_ptr<Shape> shape;
  if (unknown(1)) shape = std::make_unique<Fussy>(atoi(argv[1]));
  else shape = std::make_unique<Plain>();
  unsigned sum = 0;
  try {
    for (int i = 0; i < 1000; i++) // GAINS
      sum = sum * 3 + shape->measure(i);
  } catch (int at) {
    printf("thrown at %d\n", at);
  }
  printf("%u\n", sum);
}
