// With no limit on the stack, a helper needs as much of it as the machine has memory.
//
// REQUIRES: unlimited-stack
// RUN: ulimit -s unlimited && %same %s

#include <math.h>
#include <stdio.h>
static double work(double x) {
  double s = 0;
  for (int k = 1; k <= 300; k++) s += sin(x * k) / k;
  return s;
}
__attribute__((noinline)) static double sparse(long n, int seed) {
  double table[n]; for (long k = 0; k < 8; k++) table[k * (n / 8)] = work(seed + k);
  return seed < 0 ? sparse(n, seed + 1) * 2 + table[0] : table[seed % 8 * (n / 8)];
}
static double a[2000];
int main(int argc, char **argv) { for (int i = 0; i < 2000; i++) a[i] = sparse(200000000L * argc, i); printf("%.6f\n", a[77]); } // RUNS
