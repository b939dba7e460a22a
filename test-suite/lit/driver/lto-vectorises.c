// Loops reach the link scalar and rolled, and leave it vectorised and unrolled.
//
// RUN: %kpn cc -O2 -flto=thin -fPIC -c %s -o %t.o
// RUN: llvm-dis %t.o -o - | FileCheck %s --check-prefix=BEFORE \
// RUN:   --implicit-check-not='x i32>' --implicit-check-not=llvm.loop.unroll \
// RUN:   --implicit-check-not=llvm.loop.isvectorized
// RUN: %kpn cc -O2 -flto -shared %t.o -o %t.so -Wl,--save-temps
// RUN: llvm-dis %t.so.0.5.precodegen.bc -o - | FileCheck %s --check-prefix=AFTER
//
// BEFORE: !"ThinLTO", i32 0
// AFTER-DAG: x i32>
// AFTER-DAG: llvm.loop.unroll.disable

void scale(int *a, int n) {
  for (int i = 0; i < n; i++)
    a[i] *= 3;
}

unsigned hash(const unsigned *a, int n) {
  unsigned h = 0;
  for (int i = 0; i < n; i++)
    h = h * 31 + a[i];
  return h;
}
