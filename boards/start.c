/* Start-up for a board whose whole image is loaded into RAM, with picolibc and semihosting. Each
 * core arrives from the board's entry.S with a stack of its own. */
#include "../runtime/static/progress.h"
#include "kpn_board.h"
#include <picolibc.h>
#include <picotls.h>
#include <semihost.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ARGUMENTS = 16, TLS_ALIGNMENT = 64 };

extern char __bss_start[], __bss_end[], __ram_start[], __ram_end[]; /* ram.ld */
void __libc_init_array(void);
int main(int, char **);

/* Not in .bss, which is cleared while the other cores are watching this. */
__attribute__((section(".data"))) static struct counter memory_is_ready;

bool kpn_board_readable(const void *start, size_t bytes) {
  size_t offset = (uintptr_t)start - (uintptr_t)__ram_start, size = __ram_end - __ram_start;
  return offset <= size && bytes <= size - offset;
}

static int run_main(void) {
  static char line[256], *arguments[MOST_ARGUMENTS + 1];
  int count = 0;
  if (sys_semihost_get_cmdline(line, sizeof line) == 0)
    for (char *word = strtok(line, " "); word && count < MOST_ARGUMENTS; word = strtok(NULL, " "))
      arguments[count++] = word;
  return main(count, arguments);
}

_Noreturn void kpn_board_start(void) {
  char *room = __builtin_alloca(_tls_size() + TLS_ALIGNMENT);
  void *thread_locals = room + -(uintptr_t)room % TLS_ALIGNMENT;
  _init_tls(thread_locals);
  _set_tls(thread_locals);
  if (kpn_board_core() != 0) {
    while (!has_passed(&memory_is_ready, 0))
      kpn_board_wait();
    kpn_board_serve();
  }
  memset(__bss_start, 0, __bss_end - __bss_start);
  publish(&memory_is_ready, 1);
  __libc_init_array();
  exit(run_main());
}
