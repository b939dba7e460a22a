/* Shows that the cores really took part. The link sends the runtime's wake-ups through here, and a
 * core gives one for each of its turns that another waits for. The hooks for caches are counted too. */
#include "../../boards/kpn_board.h"
#include <stdio.h>

static unsigned long turns[KPN_BOARD_CORES], cleans[KPN_BOARD_CORES], invalidations[KPN_BOARD_CORES];

void kpn_port_clean_cache(void) { cleans[kpn_board_core()]++; }
void kpn_port_invalidate_cache(void) { invalidations[kpn_board_core()]++; }

void __real_kpn_port_wake(void);

void __wrap_kpn_port_wake(void) {
  turns[kpn_board_core()]++;
  __real_kpn_port_wake();
}

__attribute__((unused)) static void put(const char *text) { fputs(text, stdout); }

__attribute__((destructor)) static void report(void) {
  for (unsigned core = 0; core < KPN_BOARD_CORES; core++)
    if (cleans[core] < turns[core] || (turns[core] && !invalidations[core]))
      printf("core %u did not keep its cache coherent\n", core);
#ifdef RECORDS_TIMES
  kpn_board_print_times(put);
#endif
  printf("turns on each core:");
  for (unsigned core = 0; core < KPN_BOARD_CORES; core++)
    printf(" %lu", turns[core]);
  printf("\n");
}
