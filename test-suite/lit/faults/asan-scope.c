// AddressSanitizer sees that a variable of the loop is in scope while the network uses it.
//
// RUN: %same %s --flags=-fsanitize=address

#include <math.h>
#include <stdio.h>
static double work(double x) {
  double s = 0;
  for (int k = 1; k <= 300; k++) s += sin(x * k) / k;
  return s;
}
int main(void) {
  for (int i = 0; i < 10000; i++) { // RUNS
    double y = work(i);
    char text[40];
    snprintf(text, sizeof text, "%.9f", y);
    if (i % 4000 == 3999) perror(text);
    puts(text);
  }
  return 0;
}
