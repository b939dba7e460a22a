/* Shows that the cores really took part. The link sends the runtime's wake-ups through here, and a
 * core gives one for each of its turns in a schedule. */
#include "../../boards/kpn_board.h"
#include <stdio.h>

static unsigned long turns[KPN_BOARD_CORES];

void __real_kpn_port_wake(void);

void __wrap_kpn_port_wake(void) {
  turns[kpn_board_core()]++;
  __real_kpn_port_wake();
}

__attribute__((destructor)) static void report(void) {
  printf("turns on each core:");
  for (unsigned core = 0; core < KPN_BOARD_CORES; core++)
    printf(" %lu", turns[core]);
  printf("\n");
}
