// Once there are helpers, the program's own getc and its kin go round libc's locks. They behave as
// libc's in every state of a stream, and take the locks again beside a thread of the program's.
//
// RUN: %same %s --flags=-pthread
// RUN: %same %s --flags='-pthread -static'
// RUN: %kpn-cc -S %s -o - | grep -c 'call.*kpn1_calls' | FileCheck %s
// CHECK: {{^[1-9]}}

#include "../Inputs/work.h"
#include <pthread.h>

enum { N = 4000, BYTES = 200000 };

static unsigned words[N];

UNTOUCHED static void *put_many(void *file) {
  for (int i = 0; i < BYTES; i++)
    putc('x', file);
  return NULL;
}

UNTOUCHED static void use(int buffering) {
  FILE *file = tmpfile();
  setvbuf(file, NULL, buffering, 0);
  for (int i = 0; i < N; i++) {
    fputc(words[i] % 4 ? words[i] : '\n', file);
    fwrite(&words[i], 1, i % 5, file);
  }
  rewind(file);
  unsigned sum = 0, word = 0;
  for (int c; (c = getc(file)) != EOF; sum = mix(sum + c + feof(file))) {
    if (c % 7 == 0)
      sum += ungetc(c + 1, file) + fgetc(file);
    if (c % 11 == 0)
      sum += fread(&word, 2, c % 3, file) + word;
    if (c % 13 == 0 && !fseek(file, 0, SEEK_CUR))
      putc(c, file), fflush(file);
  }
  printf("%x %d %ld", sum, feof(file), ftell(file));
  putchar('\n');
  fclose(file);
}

int main(void) {
  for (int i = 0; i < N; i++) // RUNS
    words[i] = churn(i);
  use(_IOFBF), use(_IOLBF), use(_IONBF);

  FILE *file = tmpfile();
  pthread_t other;
  pthread_create(&other, NULL, put_many, file);
  put_many(file);
  pthread_join(other, NULL);
  printf("%ld\n", ftell(file));
}
