/* The little that the core needs of its surroundings, with a libc or without. */
#ifndef KPN_CORE_SYSTEM_H
#define KPN_CORE_SYSTEM_H

#include "../abi.h"
#include "../footprint.h"
#include <stdbool.h>

static inline kpn_word whole_lines_of(kpn_word bytes) {
  return (bytes + KPN_LINE - 1) & -(kpn_word)KPN_LINE;
}

#if __STDC_HOSTED__

#include <errno.h>

static inline int *own_errno(void) { return &errno; }

/* An empty buffer may have a null origin. */
static inline void copy(char *to, const char *from, kpn_word bytes) {
  if (bytes)
    __builtin_memcpy(to, from, bytes);
}

static inline void clear(char *start, kpn_word bytes) { __builtin_memset(start, 0, bytes); }

#else

#include "../static/kpn_port.h"

static inline int *own_errno(void) { return kpn_port_errno(); }

/* A board's memcpy may go byte by byte. */
static inline void copy(char *to, const char *from, kpn_word bytes) {
  typedef kpn_word __attribute__((may_alias)) word;
  if (((kpn_word)to | (kpn_word)from) % sizeof(word) == 0)
    for (; bytes >= sizeof(word); bytes -= sizeof(word), to += sizeof(word), from += sizeof(word))
      *(word *)to = *(const word *)from;
  while (bytes--)
    *to++ = *from++;
}

static inline void clear(char *start, kpn_word bytes) {
  while (bytes--)
    *start++ = 0;
}

#endif

#endif
