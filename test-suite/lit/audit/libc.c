// The audit knows the bytes that libc's functions touch. The loop leaves eight dead bytes in the
// middle of a line, and each case then uses the line in one way.
//
// RUN: %kpn cc -O2 -g --force --audit --falsify=liveness %s -o %t
// RUN: for n in $(seq 0 12); do %S/Inputs/status %t $n; done | FileCheck %s --check-prefix=READS
// RUN: for n in $(seq 20 32); do echo 0123456789 | %S/Inputs/status %t $n; done \
// RUN:   | FileCheck %s --check-prefix=SPARES
// READS-COUNT-13: kpn audit: dead memory is read: {{.*}} reads 'line'
// SPARES-COUNT-13: status 0

#include "../Inputs/work.h"
#include <stdarg.h>
#include <unistd.h>

char line[32] = "123 ", other[32];

static void say(const char *format, ...) {
  va_list rest;
  va_start(rest, format);
  vprintf(format, rest);
  va_end(rest);
}

static UNTOUCHED long use(int how) {
  char *dead = line + 4;
  switch (how) {
  case 0: return (long)memcpy(other, line, 5);
  case 1: return strlen(line);
  case 2: return strcmp(line, "123 x");
  case 3: return (long)strchr(line, '!');
  case 4: return (long)memchr(line, '!', 5);
  case 5: return (long)strcpy(other, line);
  case 6: return (long)strcat(line, "x");
  case 7: return atoi(line + 3);
  case 8: return fwrite(line, 5, 1, stdout);
  case 9: return write(1, line, 5);
  case 10: return printf("%*d %Lf %f %.*s", 3, 1, 2.0L, 3.0, 5, line);
  case 11: return snprintf(other, sizeof other, "%%%s", line);
  case 12: return say("%ld %s", 1L, line), 0;

  // These stop short of the dead bytes, or write them before they are read.
  case 20: return (long)memcpy(other, line, 4);
  case 21: return strnlen(line, 4);
  case 22: return strcmp(line, "124");
  case 23: return (long)strchr(line, ' ');
  case 24: return (long)memchr(line, ' ', sizeof line);
  case 25: return atoi(line);
  case 26: return printf("%.4s %p", line, (void *)dead);
  case 27: return fread(dead, 1, 8, stdin) + puts(line);
  case 28: return fgets(dead, 9, stdin) && puts(line);
  case 29: return scanf("%*d%n", (int *)other) + sscanf("x 12345678", "%c %s", other, dead) + puts(line);
  case 30: return sprintf(dead, "%d", 42) + puts(line);
  case 31: return strncpy(dead, "x", 8) && fwrite(line, 12, 1, stdout);
  // The audit does not know this one.
  default: return confstr(_CS_PATH, dead, 9) + puts(line);
  }
}

int main(int argc, char **argv) {
  for (int i = 0; i < 100; i++) {
    unsigned x = slow(i);
    for (int k = 0; k < 8; k++)
      line[4 + k] = 'a' + (k + x) % 8;
    for (int k = 0; k < 8; k++)
      x = slow(x + line[4 + x % 8]);
    printf("%u\n", x);
  }
  use(atoi(argv[1]));
}
