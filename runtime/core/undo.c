/* Takes back what a task has written in place. Bare metal has this too, so it calls no library. */
#include "../abi.h"

void kpn1_undo(const char *start, const char *end) {
  while (end != start) {
    const struct kpn_undo *entry = (const struct kpn_undo *)end - 1;
    end = (const char *)entry - entry->room;
    /* A callee may have left its bytes alone, and their page may then be read-only. */
    volatile char *place = entry->address;
    for (kpn_word i = 0; i < entry->bytes; i++)
      if (place[i] != end[i])
        place[i] = end[i];
  }
}
