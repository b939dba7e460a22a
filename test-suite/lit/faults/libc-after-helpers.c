// What a program may still rely on once helpers have made it a process with threads.
//
// RUN: %same %s --flags=-pthread
// RUN: %same %s --flags='-pthread -DLAST_THREAD'

#include "../Inputs/work.h"
#include <pthread.h>
#include <sys/single_threaded.h>
#include <unistd.h>

static unsigned words[4000];
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

UNTOUCHED static void *write_much(void *file) {
  for (int i = 0; file && i < 1000000; i++)
    fwrite("four", 4, 1, file);
  return NULL;
}

// The other thread ends between two uses of one reading of the flag.
NOINLINE static void join_under_lock(pthread_t other) {
  int is_alone = __libc_single_threaded;
  if (!is_alone)
    pthread_mutex_lock(&mutex);
  pthread_join(other, NULL);
  for (int i = 0; i < unknown(2); i++)
    printf("%d\n", i);
  if (!is_alone)
    pthread_mutex_unlock(&mutex);
}

static _Atomic int has_written;

// If it ended, glibc could take it for the last thread and exit a second time.
UNTOUCHED static void *write_and_stay(void *file) {
  write_much(file);
  for (has_written = 1;;)
    pause();
}

UNTOUCHED static void share_a_file(void) {
  FILE *file = tmpfile();
  pthread_t other;
  pthread_create(&other, NULL, write_and_stay, file);
  write_much(file);
  while (!has_written)
    usleep(100);
  printf("%ld\n", ftell(file));
}

int main(void) {
  for (int i = 0; i < 4000; i++) // RUNS
    words[i] = churn(i);
  show(words, sizeof words);
  fflush(stdout);
  setlinebuf(stdout);
  fwrite("first\n", 6, 1, stdout);
  if (write(1, "second\n", 7) < 0)
    return 1;

  pthread_t other;
  pthread_create(&other, NULL, write_much, NULL);
  join_under_lock(other);
  printf("%d\n", pthread_mutex_trylock(&mutex));
  atexit(share_a_file);
#ifdef LAST_THREAD
  pthread_exit(NULL);
#endif
}
