// The program for errno-pointer.c.

#include <errno.h>
#include <stdio.h>
int count(double *a, int n, int *error); static double a[10000];
int main(void) { errno = 0; printf("%d\n", count(a, 10000, &errno)); }
