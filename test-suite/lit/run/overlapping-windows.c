// A cycle whose subscripts depend on data gets overlapping windows: batches wait only where they meet.
//
// RUN: %same %s --tsan
// RUN: %same %s
// RUN: %kpn-cc -g -Rpass=kpn -c %s -o /dev/null 2>&1 | FileCheck %s
// RUN: %kpn cc -O2 --cores=2 -Rpass-missed=kpn -c %s -o /dev/null 2>&1 | FileCheck %s --check-prefix=STATIC
// STATIC: only its data can tell which iterations may overlap; leave out --cores

#include "../Inputs/work.h"

enum { N = 6000, ROW = 3 };
unsigned x[N], y[N], sx[N + 1], sy[N];
int to[N], column[N][ROW];
struct body {
  float position, speed, mass;
} bodies[N];

// Figure 5.8 of Bijlsma's thesis, at length. `sy` is written out of order, and read in order.
// CHECK-DAG: [[@LINE+2]]:3: remark: {{.*}}'sy' has overlapping windows
NOINLINE void thesis_cycle(void) {
  for (int j = 0; j < N; j++) { // GAINS
    sx[j] = slow(j < 200 ? j : sy[j - 200]);
    sy[to[j]] = slow(sx[j]);
  }
}

// CHECK-DAG: [[@LINE+2]]:3: remark: {{.*}}'x' has overlapping windows
NOINLINE void triangular_solve(void) {
  for (int i = 0; i < N; i++) { // GAINS
    unsigned sum = i;
    for (int k = 0; k < ROW; k++)
      sum += x[column[i][k]];
    x[i] = slow(sum);
  }
}

// A location may be written many times, and after it has been read.
NOINLINE void overwritten(void) {
  for (int i = 0; i < N; i++) // GAINS
    y[column[i][0]] = slow(y[column[i][1]] + y[column[i][2]]);
}

static NOINLINE void collide(struct body *a, const struct body *b) {
  a->speed += (slow(a->position + b->position) & 255) * b->mass;
  a->position += 1;
}

NOINLINE void through_a_callee(void) {
  for (int i = 0; i < N; i++) { // GAINS
    if (column[i][2] % 3)
      collide(&bodies[column[i][0]], &bodies[column[i][1]]);
    printf("%d\n", i);
  }
}

// No task can know the next address before the work on this one is done.
NOINLINE unsigned address_from_the_cycle(void) {
  unsigned at = 0;
  for (int i = 0; i < N; i++)
    at = y[at % N] = slow(y[at % N]);
  return at;
}
// CHECK-NOT: [[@LINE-4]]:3: remark

static UNTOUCHED void choose(int reach) {
  for (int i = 0; i < N; i++) {
    to[i] = i / 3 * 3 + (i + 1) % 3;
    bodies[i].mass = i % 7;
    for (int k = 0; k < ROW; k++)
      column[i][k] = i - mix(mix(i * ROW + k)) % (i < reach ? i + 1 : reach);
  }
}

int main(void) {
  for (int reach = 2; reach < 2 * N; reach *= 70) {
    choose(reach);
    show(column, sizeof column);
    thesis_cycle();
    show(sy, sizeof sy);
    triangular_solve();
    show(x, sizeof x);
    overwritten();
    show(y, sizeof y);
    through_a_callee();
    show(bodies, sizeof bodies);
    printf("%u\n", address_from_the_cycle());
  }
}
