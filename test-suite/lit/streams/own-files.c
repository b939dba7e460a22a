// Each iteration opens, reads and closes a file of its own. One is missing: never, or in the first, a
// middle or the last iteration.
//
// RUN: %same %s --args=-1
// RUN: %same %s --args=0
// RUN: %same %s --args=40
// RUN: %same %s --args=79

#include "../Inputs/work.h"

enum { FILES = 80, WORDS = 300 };

static UNTOUCHED void make_files(int missing) {
  for (int f = 0; f < FILES; f++) {
    char name[20];
    unsigned words[WORDS];
    snprintf(name, sizeof name, "%d.bin", f);
    remove(name);
    if (f == missing)
      continue;
    FILE *file = fopen(name, "wb");
    fill(words, WORDS);
    fwrite(words, sizeof *words, WORDS - f, file);
    fclose(file);
  }
}

int main(int argc, char **argv) {
  make_files(atoi(argv[1]));
  for (int f = 0; f < FILES; f++) { // GAINS
    char name[20];
    unsigned words[WORDS], hash = 0;
    snprintf(name, sizeof name, "%d.bin", f);
    FILE *file = fopen(name, "rb");
    if (!file) {
      printf("%s: %s\n", name, strerror(errno));
      continue;
    }
    size_t count = fread(words, sizeof *words, WORDS, file);
    fclose(file);
    for (size_t k = 0; k < count; k++)
      hash = churn(hash + words[k]);
    printf("%s %zu %x\n", name, count, hash);
  }
}
