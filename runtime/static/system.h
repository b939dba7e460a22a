/* What differs under an operating system. On bare metal no read passes a write, so the runtime has
 * nothing to do with streams. */
#ifndef KPN_STATIC_SYSTEM_H
#define KPN_STATIC_SYSTEM_H

#include "../abi.h"
#include <stdbool.h>

#if __STDC_HOSTED__

#include "../streams.h"

typedef struct port_mark stream_mark;

#define IF_HOSTED(call, otherwise) (call)

static inline void copy(char *to, const char *from, kpn_word bytes) {
  if (bytes)
    __builtin_memcpy(to, from, bytes);
}

/* The line that KPN_STATS asks for. */
void kpn1_static_write_stats(const struct kpn_network *, kpn_word cores, kpn_word batches,
                             kpn_word units, kpn_word outcome);

#else

typedef char stream_mark;

#define IF_HOSTED(call, otherwise) (otherwise)

static inline void copy(char *to, const char *from, kpn_word bytes) {
  while (bytes--)
    *to++ = *from++;
}

#endif
#endif
