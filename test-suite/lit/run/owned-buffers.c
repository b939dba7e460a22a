// Objects that own buffers are updated at once. The argument makes two of them share one.
//
// RUN: %same %s --args=0 --tsan
// RUN: %same %s --args=1
// RUN: %same %s --args=100

#include "../Inputs/work.h"

enum { COUNT = 200 };

struct voice {
  int length;
  unsigned seed;
  unsigned char *line;
  struct voice *next;
};

// A store of bytes makes LLVM load `line` again.
static void play(struct voice *voice) {
  for (int pass = 0; pass < 8; pass++)
    for (int i = 0; i < voice->length; i++)
      if (churn(voice->seed += i) % 3)
        voice->line[voice->seed % voice->length] += i;
}

static NOINLINE void in_an_array(struct voice *voices, int count) {
  for (int v = 0; v < count; v++) // GAINS
    play(&voices[v]);
}

static NOINLINE void in_a_list(struct voice *first) {
  for (struct voice *voice = first; voice; voice = voice->next) { // GAINS
    memset(voice->line, 1, 4);
    for (int i = 0; i < 400; i++)
      voice->line[i % 16] += voice->seed = churn(voice->seed);
  }
}

// The outer pointer and the inner one walk the same array.
static NOINLINE void all_pairs(struct voice *voices, struct voice *end) {
  for (struct voice *own = voices; own != end; own++) { // GAINS
    unsigned sum = own->seed;
    for (struct voice *other = voices; other != end; other++)
      sum = churn(sum + other->length);
    own->seed = sum;
  }
}

int main(int argc, char **argv) {
  int count = unknown(COUNT), shared = atoi(argv[1]);
  struct voice *voices = calloc(count, sizeof *voices), *first = NULL;
  for (int v = 0; v < count; v++) {
    unsigned char *line = v && v == shared ? voices[v - 1].line : calloc(64, 1);
    voices[v] = (struct voice){16 + v % 40, v, line};
    struct voice *node = malloc(sizeof *node);
    node->seed = v, node->line = line, node->next = first;
    first = node;
  }
  in_an_array(voices, count);
  in_a_list(first);
  all_pairs(voices, voices + count);
  for (int v = 0; v < count; v++) {
    show(voices[v].line, 64);
    show(&voices[v].seed, sizeof voices[v].seed);
  }
}
