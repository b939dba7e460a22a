// A pointer is printed with %p and scanned back. The loop is a recurrence.
//
// RUN: %same %s

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <stdint.h>
static double work(double x) {
  double s = 0;
  for (int k = 1; k <= 300; k++) s += sin(x * k) / k;
  return s;
}
int main(void) {
  double *a = calloc(10001, sizeof *a);
  char text[32];
  snprintf(text, sizeof text, "%p", (void *)a);
  void *back; sscanf(text, "%p", &back);
  double *b = back;
  for (int i = 0; i < 10000; i++) a[i + 1] = work(b[i] + i); // IDLE
  double s = 0; for (int i = 0; i <= 10000; i++) s += a[i];
  printf("%.9f\n", s);
  free(a);
  return 0;
}
