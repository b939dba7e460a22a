/* Telephone voice changer: mu-law in, a bank of resonators, ring modulation, soft clipping,
 * mu-law out.
 * Style: a Unix filter, one getchar and one putchar per sample, with state in static locals. */
#define _POSIX_C_SOURCE 200809L
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define FORMANTS 24

static double pull[FORMANTS];

static double expand(int byte) {
  int code = ~byte & 0xff;
  int size = ((((code & 15) << 3) + 132) << (code >> 4 & 7)) - 132;
  return (code & 0x80 ? -size : size) / 32768.0;
}

static int squeeze(double x) {
  int size = (int)(fmin(fabs(x), 0.98) * 32768) + 132, segment = 0;
  while (size >> (segment + 8))
    segment++;
  return ~((x < 0) << 7 | segment << 4 | (size >> (segment + 3) & 15)) & 0xff;
}

static double resonate(double x) {
  static double last[FORMANTS], before[FORMANTS];
  for (int i = 0; i < FORMANTS; i++) {
    double y = 0.05 * x + pull[i] * last[i] - 0.94 * before[i];
    x = 0.9 * x + 0.3 * (y - before[i]);
    before[i] = last[i];
    last[i] = y;
  }
  return x;
}

static double robotise(double x) {
  static double phase;
  phase += 0.043;
  if (phase > 6.283185307179586)
    phase -= 6.283185307179586;
  return tanh(6 * x * sin(phase)) * (0.8 + 0.1 * cos(3 * phase));
}

/* Puts a synthetic call on standard input. */
static int dial(int seconds) {
  unsigned char second[8000];
  FILE *call = tmpfile();
  if (!call)
    return -1;
  for (int i = 0; i < 8000; i++)
    second[i] = squeeze((i % 67 / 67.0 - 0.5) * sin(i / 850.0) + 0.01 * sin(i * (i / 9000.0)));
  while (seconds-- > 0)
    fwrite(second, 1, sizeof second, call);
  if (fflush(call) || dup2(fileno(call), 0) < 0 || fclose(call))
    return -1;
  return fseek(stdin, 0, SEEK_SET);
}

int main(int argc, char **argv) {
  int c;

  if (dial(2 * (argc > 1 ? atoi(argv[1]) : 100))) {
    perror("voice_changer");
    return 1;
  }
  for (int i = 0; i < FORMANTS; i++)
    pull[i] = 2 * sqrt(0.94) * cos(0.2 + 0.11 * i);

  while ((c = getchar()) != EOF)
    putchar(squeeze(robotise(resonate(expand(c)))));
  return 0;
}
