// Networks run beside OpenMP's threads and from inside them, and leave its loops correct.
//
// REQUIRES: openmp
// RUN: %same %s --flags=-fopenmp

#include <omp.h>

#include "../Inputs/work.h"

static unsigned rows[16][200], own;
#pragma omp threadprivate(own)

static NOINLINE void render(unsigned *row, int n, unsigned state) {
  for (int i = 0; i < n; i++) {
    state = slow(state);
    row[i] += slow(state + own);
  }
}

int main(void) {
  int n = unknown(200);
#pragma omp parallel num_threads(4)
  own = omp_get_thread_num();
#pragma omp parallel for num_threads(4) schedule(static) // RUNS
  for (int y = 0; y < 16; y++)
    render(rows[y], n, y);
  unsigned sum = 0;
#pragma omp parallel for num_threads(1) reduction(+ : sum) // RUNS
  for (int i = 0; i < n; i++)
    sum += slow(rows[1][i]);
#pragma omp simd // RUNS
  for (int i = 0; i < n; i++)
    rows[2][i] = churn(rows[3][i] + sum);
  show(rows, sizeof rows);
}
