/* The plan takes streams and memory to have nothing to do with each other. That is false where
 *
 *   - the memory is a mapping of a stream's own file, and either of them is written; or
 *   - a stream *signals*: another process or thread waits on its far end, and shares the memory.
 *
 * The second does no harm if the chain of tasks keeps the order anyway. Each access then comes
 * after the reads that grant it, and before the writes that hand the memory over. */
#include "exposure.h"
#include "streams.h"

static bool signals(const struct kpn_stream *stream) {
  enum port_file_kind kind = kpn1_streams_file(stream).kind;
  return kind == PORT_FILE_PIPE || kind == PORT_FILE_SOCKET || kind == PORT_FILE_OTHER;
}

static bool can_be_mapped(const struct kpn_stream *stream) {
  enum port_file_kind kind = kpn1_streams_file(stream).kind;
  return kind == PORT_FILE_REGULAR || kind == PORT_FILE_OTHER;
}

/* Within a task, LLVM may move a load up past any call, and a store down. */
static bool keeps_order(const struct kpn_exposure *memory, const struct kpn_stream *stream) {
  if (memory->flags & KPN_EXPOSURE_COPIED)
    return false;
  if (stream->flags & KPN_STREAM_INPUT)
    return memory->first_task > stream->task;
  return memory->last_task + (memory->flags & KPN_EXPOSURE_WRITTEN ? 1 : 0) <= stream->task;
}

static bool misses_a_signal(const struct kpn_network *network, const struct kpn_exposure *memory) {
  for (kpn_word i = 0; i < network->stream_count; i++)
    if (signals(&network->streams[i]) && !keeps_order(memory, &network->streams[i]))
      return true;
  return false;
}

/* Whether a change to the file of a stream could show in the memory, or the other way round. */
static bool mirrors(const struct kpn_exposure *memory, const struct kpn_stream *stream) {
  return can_be_mapped(stream) &&
         (!(stream->flags & KPN_STREAM_INPUT) || memory->flags & KPN_EXPOSURE_WRITTEN);
}

static uintptr_t address_at(const struct kpn_exposure *memory, intptr_t offset) {
  uintptr_t address;
  if (offset == INTPTR_MIN || offset == INTPTR_MAX ||
      __builtin_add_overflow((uintptr_t)memory->base, offset, &address))
    return offset < 0 ? 0 : UINTPTR_MAX;
  return address;
}

static bool may_lie_in(const struct kpn_exposure *memory, const struct port_mapping *mapping) {
  return memory->flags & KPN_EXPOSURE_MAPPED && address_at(memory, memory->start) < mapping->end &&
         mapping->start < address_at(memory, memory->end) &&
         (mapping->writable || memory->flags & KPN_EXPOSURE_READ_ALONE);
}

/* Overlays and subvolumes give a mapping another device than its file, and other upper bits in its
 * inode, so only the lower ones are compared. */
static bool maps_file_of(const struct port_mapping *mapping, const struct kpn_stream *stream) {
  return stream->handle == KPN_UNKNOWN ||
         (uint32_t)mapping->inode == (uint32_t)kpn1_streams_file(stream).inode;
}

static bool conflicts(const struct kpn_network *network, const struct kpn_exposure *memory,
                      const struct port_mapping *mapping) {
  if (!may_lie_in(memory, mapping))
    return false;
  for (kpn_word i = 0; i < network->stream_count; i++) {
    const struct kpn_stream *stream = &network->streams[i];
    /* A private mapping shows writes to its file, but passes none on. */
    if (mirrors(memory, stream) && maps_file_of(mapping, stream) &&
        (mapping->shared || !(stream->flags & KPN_STREAM_INPUT)))
      return true;
  }
  return mapping->shared && misses_a_signal(network, memory);
}

struct search {
  const struct kpn_network *network;
  bool found;
};

static bool look_for_conflict(const struct port_mapping *mapping, void *context) {
  struct search *search = context;
  const struct kpn_network *network = search->network;
  for (kpn_word i = 0; (mapping->inode || mapping->shared) && i < network->exposure_count; i++)
    search->found |= conflicts(network, &network->exposures[i], mapping);
  return !search->found;
}

bool kpn1_exposure_is_safe(const struct kpn_network *network, unsigned (*helpers)(void)) {
  bool threads_matter = false, mappings_matter = false;
  for (kpn_word i = 0; i < network->exposure_count; i++) {
    const struct kpn_exposure *memory = &network->exposures[i];
    bool is_at_risk = misses_a_signal(network, memory);
    threads_matter |= is_at_risk;
    for (kpn_word j = 0; j < network->stream_count; j++)
      is_at_risk |= mirrors(memory, &network->streams[j]);
    mappings_matter |= is_at_risk && memory->flags & KPN_EXPOSURE_MAPPED;
  }
  if (threads_matter) {
    /* In this order, a helper that ends meanwhile cannot hide one of the program's threads. */
    uint64_t threads = kpn1_port_threads();
    if (threads > 1 + (helpers ? helpers() : 0))
      return false;
  }
  struct search search = {network, false};
  return !mappings_matter || (kpn1_port_mappings(look_for_conflict, &search) && !search.found);
}
