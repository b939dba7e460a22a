// log_unlocked is a function of the program, and nothing of libm's.
//
// RUN: %cc -c %S/Inputs/unlocked-suffix-log.c -o %t.o
// RUN: %same %s --flags="-Wno-unused-command-line-argument %t.o"

#include <math.h>
#include <stdio.h>
static double work(double x) {
  for (int k = 0; k < 300; k++) x = sin(x) + 1.0 / (k + 2);
  return x;
}
void log_unlocked(double value);
int main(void) {
  for (int i = 0; i < 20000; i++) log_unlocked(i + work(i)); // REFUSED: 'log_unlocked'
  return 0;
}
