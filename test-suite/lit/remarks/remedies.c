// Each remedy that is an edit of the source: it is offered, and with -DEDITED it gives a network.
// scripts/remedies.py applies the hints and the flags.
//
// DEFINE: %{remarks} = %kpn-cc -g -Rpass=kpn -Rpass-missed=kpn -fno-caret-diagnostics -c %s -o %t.o
// RUN: %{remarks} 2>&1 | FileCheck %s
// RUN: %{remarks} -DEDITED 2>&1 | FileCheck %s --check-prefix=EDITED

#include "../Inputs/work.h"

#ifdef EDITED
#define WAS(before, after) after
#else
#define WAS(before, after) before
#endif

unsigned out[1000], order[256];

unsigned recurrence(unsigned seed, int n) {
  // CHECK:  :[[@LINE+2]]:3: remark: not {{.*}}; let the heavy work depend on the loop's counter
  // EDITED: :[[@LINE+1]]:3: remark: parallelised
  for (int i = 0; i < n; i++)
    seed = WAS(slow(seed + i), mix(seed) + slow(i));
  return seed;
}

void scratch(int n) {
  WAS(static unsigned work[256], );
  // CHECK:  :[[@LINE+2]]:3: remark: not {{.*}}, declare it inside the loop
  // EDITED: :[[@LINE+1]]:3: remark: parallelised
  for (int i = 0; i < n; i++) {
    WAS(, unsigned work[256]);
    for (int k = 0; k < (n > 1 && i > 40 ? 255 : 256); k++)
      work[order[k]] = i + k;
    for (int k = 0; k < 256; k++)
      work[k] = slow(work[k] + work[255 - k]);
    printf("%u\n", work[0]);
  }
}

void alias(unsigned *WAS(, restrict) to, const char *WAS(, restrict) from,
           const long *restrict index, int n) {
  // CHECK:  :[[@LINE+2]]:3: remark: not {{.*}}; if they never do, pass them as restrict pointers
  // EDITED: :[[@LINE+1]]:3: remark: parallelised
  for (int i = 0; i < n; i++)
    to[i] = slow(strlen(from + index[i]));
}

int early_exit(const int **rows, int n) {
  int is_found = 0;
  // CHECK:  :[[@LINE+2]]:3: remark: not {{.*}}; record the condition and test it after the loop
  // EDITED: :[[@LINE+1]]:3: remark: parallelised
  for (int i = 0; i < n; i++)
    if (slow(*rows[i]) == 7)
      WAS(return 1, is_found = 1);
  return is_found;
}

void complain(void);

void side_exit(const int **rows, int n) {
  int is_bad = 0;
  // CHECK:  :[[@LINE+2]]:3: remark: not {{.*}}; move that path out of the loop
  // EDITED: :[[@LINE+1]]:3: remark: parallelised
  for (int i = 0; i < n; i++)
    if (slow(*rows[i]) == 7)
      WAS(complain(), is_bad = 1);
  if (is_bad)
    complain();
}

struct image {
  int width;
  int *sums;
};

void bound(const struct image *image, const long *restrict index, int n) {
  int width = image->width, *sums = image->sums;
  // CHECK:  :[[@LINE+2]]:3: remark: not {{.*}}copy that to a local variable
  // EDITED: :[[@LINE+1]]:3: remark: parallelised
  for (int i = 0; i < n; i++) {
    unsigned x = i;
    for (int k = 0; k < WAS(image->width, width); k++)
      x = slow(x);
    sums[index[i]] = x;
  }
}

unsigned unbounded(int n) {
  unsigned first = 1, second = 2;
  // CHECK:  :[[@LINE+2]]:3: remark: not {{.*}}; give that loop a counted limit
  // EDITED: :[[@LINE+1]]:3: remark: parallelised
  for (int i = 0; i < n; i++) {
    int trips = 0;
    do {
      first = mix(mix(mix(mix(mix(mix(mix(mix(mix(mix(mix(mix(first + i))))))))))));
      second = mix(mix(mix(mix(mix(mix(mix(mix(mix(mix(mix(mix(second ^ first))))))))))));
    } while (WAS(, ++trips < 64 &&) first % 64);
  }
  return second;
}

void stream(FILE **files, int n) {
  FILE *file = files[0];
  // CHECK:  :[[@LINE+2]]:3: remark: not {{.*}}; keep it in a variable that the loop leaves alone
  // EDITED: :[[@LINE+1]]:3: remark: parallelised
  for (int i = 0; i < n; i++)
    fputc(slow(i), WAS(files[i % 4], file));
}

void assembly(int n) {
  // CHECK:  :[[@LINE+2]]:3: remark: not {{.*}}; write it in C or with a builtin
  // EDITED: :[[@LINE+1]]:3: remark: parallelised
  for (int i = 0; i < n; i++) {
    unsigned x = slow(i);
    WAS(__asm__ volatile("" : "+r"(x)), );
    out[i] = x;
  }
}

void atomic(_Atomic unsigned *total, int n) {
  unsigned sum = 0;
  // CHECK:  :[[@LINE+2]]:3: remark: not {{.*}}; do it once, outside the loop
  // EDITED: :[[@LINE+1]]:3: remark: parallelised
  for (int i = 0; i < n; i++)
    WAS(*total, sum) += slow(i);
  *total += sum;
}

void uses_errno(int n) {
  // CHECK:  :[[@LINE+2]]:3: remark: not {{.*}}; look at it only after a failure
  // EDITED: :[[@LINE+1]]:3: remark: parallelised
  for (int i = 0; i < n; i++) {
    double y = log(slow(i));
    out[i] = y;
    if (WAS(1, y < 0))
      out[i] += errno;
  }
}

WAS(__attribute__((weak)), static) unsigned replaceable(unsigned x) { return slow(x); }

void calls_replaceable(int n) {
  // CHECK:  :[[@LINE+2]]:3: remark: not {{.*}}; make it static and not weak
  // EDITED: :[[@LINE+1]]:3: remark: parallelised
  for (int i = 0; i < n; i++)
    out[i] = replaceable(i);
}

void reordered(float *restrict sums, const float (*rows)[4096], int n) {
  // CHECK:  :[[@LINE+2]]:3: remark: not {{.*}}; remove the pragma
  // EDITED: :[[@LINE+1]]:3: remark: parallelised
  for (int i = 0; i < n; i++) {
    float sum = 0;
    WAS(_Pragma("clang loop vectorize(enable)"), )
    for (int k = 0; k < 4096; k++)
      sum += rows[i][k];
    sums[i] = sum;
  }
}

// Two obstacles: both are named, and the remedy is for both.
unsigned both(_Atomic unsigned *total, unsigned seed, int n) {
  // CHECK:      :[[@LINE+4]]:3: remark: not parallelised: the atomic operation
  // CHECK-SAME: also, 'seed' is set
  // CHECK-SAME: outside the loop, and let the heavy work depend
  // EDITED:     :[[@LINE+1]]:3: remark: parallelised
  for (int i = 0; i < n; i++) {
    seed = WAS(slow(seed), mix(seed) + slow(i));
    WAS(*total += 1, );
  }
  return seed;
}
