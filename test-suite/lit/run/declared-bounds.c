// Members of one structure are apart only while their subscripts stay inside them. The guard checks
// that where a subscript has a formula, and the task where it follows the data.
//
// RUN: %kpn-cc -Rpass=kpn -c %s -o %t.o 2>&1 | FileCheck %s
// RUN: %same %s --args=-1
// RUN: for at in 0 250 499; do %same %s --args=$at || exit 1; done
// RUN: seq 3000 > %t.in && %cc %s -o %t.plain && %t.plain 250 < %t.in > %t.expected
// RUN: env KPN_OPTIONS=--force %kpn-cc %s -o %t
// RUN: cat %t.in | env KPN_WORKERS=2 %t 250 | cmp - %t.expected

#include "../Inputs/work.h"

enum { N = 500 };

// The union makes it valid C to run from one member into the next.
static union {
  struct {
    unsigned first[16], second[16];
  };
  unsigned all[32];
} both;
static int places[N];
unsigned out[N];

static NOINLINE void by_data(int n) {
  // CHECK: :[[@LINE+1]]:3: remark: parallelised {{.*}} subscripts that follow the data are tested
  for (int i = 0; i < n; i++) { // GAINS
    unsigned x = both.first[places[i]] = churn(both.first[places[i]] + i);
    out[i] = both.second[i & 15] = churn(x + both.second[(i + 5) & 15]);
  }
}

static NOINLINE void by_formula(int n, int length) {
  for (int i = 0; i < n; i++) { // GAINS
    unsigned x = i;
    for (int k = 0; k < length; k++)
      x = both.first[k] += churn(x);
    for (int k = 0; k < 16; k++)
      x = both.second[k] += churn(x);
    out[i] += x;
  }
}

static NOINLINE void from_input(int stray) {
  for (int c, i = 0; (c = getchar()) != EOF; i++) {
    int place = i == stray ? 21 : c % 16;
    unsigned x = both.first[place] = churn(both.first[place] + i);
    putchar(both.second[i & 15] = churn(x + both.second[(i + 5) & 15]));
  }
}

int main(int argc, char **argv) {
  int stray = atoi(argv[1]);
  for (int i = 0; i < N; i++)
    places[i] = i == stray ? 21 : unknown(i * 7 % 16);
  by_data(unknown(N));
  by_formula(unknown(40), unknown(16));
  by_formula(unknown(40), unknown(stray < 0 ? 9 : 24));
  from_input(stray);
  show(out, sizeof out);
  show(both.all, sizeof both.all);
}
