/* Filters that check every write; a macro picks one. After a failure the program tries again twice,
 * and it reports all that it can see of its streams. */
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

static inline uint32_t scramble(uint32_t x) {
#pragma unroll
  for (int round = 0; round < 24; round++)
    x = (x ^ x >> 13) * 0x9e3779b1 + round;
  return x;
}

#if defined AUDIO
#define CHECK_WRITES
#define main filter
#include "../../../../examples/audio_filter.c"
#undef main

#elif defined BYTES
static int filter(void) {
  uint32_t count = 0;
  for (int c; (c = getchar()) != EOF;)
    if (putchar(scramble(c + count++) & 0xff) == EOF || (count % 2048 == 0 && fflush(stdout)))
      return 1;
  return 0;
}

#elif defined LINES
static int filter(void) {
  char line[40];
  while (fgets(line, sizeof line, stdin)) {
    uint32_t hash = 0;
    for (int i = 0; i < 40 && line[i]; i++)
      hash = scramble(hash + line[i]);
    if (printf("%08x\n", hash) < 0)
      return 1;
  }
  return 0;
}

#elif defined RECORDS /* two names for one stream, and an exit that the data decide */
static int filter(void) {
  uint32_t record[3];
  for (int tag; (tag = getchar()) != EOF && fread(record, 4, 3, stdin) == 3;) {
    uint32_t hash = scramble(scramble(scramble(tag + record[0]) + record[1]) + record[2]);
    if (hash % 16384 == 0)
      return 2;
    if (fwrite(&hash, sizeof hash, 1, stdout) != 1)
      return 1;
  }
  return 0;
}

#elif defined DESCRIPTORS
static int filter(void) {
  unsigned char block[512];
  for (ssize_t n; (n = read(0, block, sizeof block)) > 0;) {
    for (ssize_t i = 0; i < n; i++)
      block[i] = scramble(block[i]);
    if (write(1, block, n) != n)
      return 1;
  }
  return 0;
}
#endif

int main(void) {
  int status, tries = 0;
  do {
    errno = 0;
    status = filter();
    int error = errno;
    fprintf(stderr, "status %d, errno %d, indicators %d %d %d\n", status, error, feof(stdin),
            ferror(stdin), ferror(stdout));
    clearerr(stdout);
  } while (status && ++tries < 3);

  uint32_t count = 0, hash = 0;
  for (int c; (c = getchar()) != EOF; count++)
    hash = hash * 31 + c;
  fprintf(stderr, "%u bytes were left, hash %08x\n", count, hash);
  return status;
}
