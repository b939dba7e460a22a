// The other file of unlocked-suffix.c.

#include <stdio.h>
void log_unlocked(double value) { printf("%.9f\n", value); }
