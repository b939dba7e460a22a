// `getline` fills a buffer that the loop reads through another pointer.
//
// RUN: %same %s

#include "../Inputs/work.h"
static UNTOUCHED void make(void) { FILE *f = fopen("in", "w"); for (int i = 0; i < 1500; i++) fprintf(f, "%d\n", i); fclose(f); }
int main(void) {
  make();
  FILE *f = fopen("in", "r");
  size_t room = 1 << 16; /* no line is that long, so getline never moves the buffer */
  char *buffer = malloc(room), *line = buffer;
  ssize_t n;
  while ((n = getline(&line, &room, f)) > 0) { // RUNS
    unsigned s = 0;
    for (int j = 0; j < n; j++) s += churn(buffer[j]);
    printf("%u\n", s);
  }
}
