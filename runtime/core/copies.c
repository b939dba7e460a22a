/* Moves state out of the program's memory for a run, and writes back what the run has changed. */
#include "payload.h"

#if !__STDC_HOSTED__
__attribute__((noinline)) void kpn1_copy(char *to, const char *from, kpn_word bytes) {
  typedef uint32_t __attribute__((may_alias)) word;
  for (const char *end = from + bytes; from != end;) {
    if (((kpn_word)to | (kpn_word)from) % sizeof(word) == 0)
      for (const char *last = from + ((end - from) & -sizeof(word)); from != last;
           to += sizeof(word), from += sizeof(word))
        *(word *)to = *(const word *)from;
    if (from != end)
      *to++ = *from++;
  }
}
#endif

void kpn1_open_copies(const struct kpn_network *network, const struct placement *placement) {
  const struct kpn_buffer *buffer = network->buffers;
  for (kpn_word left = network->buffer_count; left--; buffer++, placement++) {
    if (buffer->flags & KPN_BUFFER_WRITTEN_BACK)
      copy(placement->pristine, buffer->origin, buffer->bytes);
    if (buffer->flags & KPN_BUFFER_RELOCATED)
      copy(placement->state, placement->pristine, buffer->bytes);
  }
}

/* False unless all eight bytes have changed, or none. */
static inline bool write_back_word(char *origin, const char *state, const char *pristine) {
  uint64_t now, before;
  __builtin_memcpy(&now, state, sizeof now);
  __builtin_memcpy(&before, pristine, sizeof before);
  const uint64_t ones = UINT64_MAX / 0xff, difference = now ^ before;
  if ((difference - ones) & ~difference & ones << 7)
    return !difference;
  __builtin_memcpy(origin, &now, sizeof now);
  return true;
}

/* The bytes that did not change may belong to another task or thread, or be read-only. */
static void write_back(char *origin, const char *state, const char *pristine, kpn_word bytes) {
  for (kpn_word at = 0, next_word = 0; at < bytes; at++) {
    /* On bare metal, the size of the code matters more. */
    if (__STDC_HOSTED__ && at == next_word) {
      while (bytes - at >= sizeof(uint64_t) &&
             write_back_word(origin + at, state + at, pristine + at))
        at += sizeof(uint64_t);
      next_word = at + sizeof(uint64_t);
      if (at == bytes)
        return;
    }
    if (state[at] != pristine[at])
      origin[at] = state[at];
  }
}

void kpn1_close_copies(const struct kpn_network *network, const struct placement *placement) {
  const struct kpn_buffer *buffer = network->buffers;
  for (kpn_word left = network->buffer_count; left--; buffer++, placement++) {
    const char *now = buffer->flags & KPN_BUFFER_RELOCATED ? placement->state : placement->last;
    if (now)
      write_back(buffer->origin, now, placement->pristine, buffer->bytes);
  }
}
