// The program for interposed.c.

#include <math.h>
#include <stdio.h>
double shape(double x) { double s = 0; for (int k = 1; k <= 300; k++) s += cos(x * k) / k; return s; }
void fill(double *out, int n);
int main(void) { static double out[10000]; fill(out, 10000); double s = 0; for (int i = 0; i < 10000; i++) s += out[i]; printf("%.9f\n", s); }
