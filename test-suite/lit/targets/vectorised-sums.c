// For AArch64, LLVM rounds `s += a * b` twice in a loop's whole vectors and once in the iterations
// left over. Tasks must do the same, however they are cut and vectorised themselves.
//
// RUN: %same %s --target=aarch64-linux-gnu
// RUN: %same %s --target=aarch64-linux-gnu --flags='-O3 -mcpu=cortex-a72 -g'

#include "../Inputs/work.h"

enum { N = 300 };
float taps[64], in[N + 128], out[N], rows[N][64];

static UNTOUCHED void set_up(void) {
  for (int k = 0; k < 64; k++)
    taps[k] = (int)mix(k) / 3e9f;
  for (int k = 0; k < N + 128; k++)
    in[k] = (int)mix(mix(k)) / 7e8f;
}

static inline __attribute__((always_inline)) float dot(const float *x, int count, int stride) {
  float sum = 0;
  for (int k = 0; k < count; k++)
    sum += taps[k] * x[k * stride];
  return sum;
}

static NOINLINE float dot_apart(const float *x, int count) {
  out[x - in] = 1;
  return dot(x, count, 1);
}

static NOINLINE void whole_vectors(int n) {
  for (int i = 0; i < n; i++) // RUNS
    out[i] = dot(in + i, 64, 1);
}

static NOINLINE void some_left_over(int n) {
  for (int i = 0; i < n; i++) // RUNS
    out[i] = dot(in + i, 63, 1);
}

static NOINLINE void any_count(int n) {
  for (int i = 0; i < n; i++) // RUNS
    out[i] = dot(in + i, i % 40, 1);
}

// The last vector would read past the last element, so one iteration is always left over.
static NOINLINE void with_gaps(int n) {
  for (int i = 0; i < n; i++) // RUNS
    out[i] = dot(in + i, i % 40, 2);
}

static NOINLINE void in_a_callee(int n) {
  for (int i = 0; i < n; i++) // RUNS
    out[i] *= dot_apart(in + i, i % 40);
}

// The call keeps the plain loop scalar, but the task that adds has no call.
static NOINLINE void scalar_until_cut(int n) {
  float sum = 0;
  for (int i = 0; i < n; i++) // RUNS
    sum += in[i] * slow(i);
  out[0] = sum;
}

// In the next three, the addend is a phi but no running total, so the vectors stay fused.
static NOINLINE void chosen_addend(int n) {
  for (int i = 0; i < n; i++) { // RUNS
    float bias = i % 3 ? slow(i) : 0.3f;
    for (int k = 0; k < 64; k++)
      rows[i][k] = taps[k] * in[i + k] + bias;
  }
}

static NOINLINE void previous_element(int n) {
  for (int i = 0; i < n; i++) { // RUNS
    float previous = 0;
    for (int k = 0; k < 64; k++) {
      rows[i][k] = taps[k] * in[i + k] + previous;
      previous = in[i + k];
    }
  }
}

static NOINLINE void total_of_an_outer_loop(int n) {
  for (int i = 0; i < n; i++) { // RUNS
    float last = 0;
    for (int pass = 0; pass < 2 + i % 3; pass++) {
      float bias = last;
      for (int k = 0; k < 64; k++)
        rows[i][k] = last = taps[k] * in[i + k + pass] + bias;
    }
  }
}

int main(void) {
  static void (*const cases[])(int) = {
      whole_vectors,    some_left_over, any_count,        with_gaps,             in_a_callee,
      scalar_until_cut, chosen_addend,  previous_element, total_of_an_outer_loop};
  set_up();
  for (int k = 0; k < unknown(9); k++) {
    cases[k](unknown(N));
    show(out, sizeof out);
    show(rows, sizeof rows);
  }
}
