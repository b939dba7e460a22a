#include "port_linux.h"

#include "twin_linux.h"
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

WEAK __typeof__(fork) __fork;

static int descriptor_of(const struct kpn_stream *stream) {
  return stream->flags & KPN_STREAM_DESCRIPTOR || stream->handle ? kpn1_port_descriptor(stream)
                                                                 : -1;
}

static bool look_for_sharing(const struct port_mapping *mapping, void *shares) {
  return !(*(bool *)shares = mapping->writable && mapping->shared);
}

static bool shares_memory(void) {
  bool shares = false;
  return !kpn1_port_mappings(look_for_sharing, &shares) || shares;
}

bool kpn1_twin_is_possible(const struct kpn_network *network) {
  const struct kpn_stream *end = network->streams + network->stream_count;
  for (const struct kpn_stream *stream = network->streams; stream < end; stream++) {
    struct stat file, other;
    if (!kpn1_kernel_status(descriptor_of(stream), &file))
      return false;
    if (!(stream->flags & KPN_STREAM_INPUT))
      continue;
    if (!S_ISREG(file.st_mode))
      return false;
    for (const struct kpn_stream *output = network->streams; output < end; output++)
      if (!(output->flags & KPN_STREAM_INPUT) &&
          kpn1_kernel_status(descriptor_of(output), &other) && other.st_dev == file.st_dev &&
          other.st_ino == file.st_ino)
        return false;
  }
  return RESERVED(__fork, fork) && !shares_memory();
}

/* Gives each input a position of its own, and discards output. */
static bool detach(const struct kpn_network *network, const off_t *positions) {
  for (kpn_word i = 0; i < network->stream_count; i++) {
    int old = descriptor_of(&network->streams[i]);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", old);
    bool reads = network->streams[i].flags & KPN_STREAM_INPUT;
    int new = KERNEL(openat, AT_FDCWD, reads ? path : "/dev/null",
                     O_LARGEFILE | (reads ? O_RDONLY : O_WRONLY));
    if (new < 0 || (reads && kpn1_kernel_seek(new, positions[i], SEEK_SET) < 0) ||
        KERNEL(dup3, new, old, 0) < 0)
      return false;
    KERNEL(close, new);
  }
  return true;
}

bool kpn1_twin_start(struct twin *twin, const struct kpn_network *network) {
  int error = errno, ends[2];
  off_t positions[network->stream_count + 1];
  for (kpn_word i = 0; i < network->stream_count; i++)
    positions[i] = kpn1_kernel_seek(descriptor_of(&network->streams[i]), 0, SEEK_CUR);
  twin->process = -1;
  if (!KERNEL(pipe2, ends, O_CLOEXEC)) {
    twin->process = RESERVED(__fork, fork)();
    twin->is_self = twin->process == 0;
    KERNEL(close, ends[twin->is_self]);
    twin->go = ends[!twin->is_self];
    char go;
    if (twin->is_self &&
        (KERNEL(read, twin->go, &go, 1) != 1 || !go || !detach(network, positions)))
      _Exit(0);
    if (twin->process < 0)
      KERNEL(close, twin->go);
  }
  errno = error;
  return twin->process >= 0;
}

void kpn1_twin_finish(const struct twin *twin, bool lets_it_run) {
  char go = lets_it_run;
  while (KERNEL(write, twin->go, &go, 1) == -EINTR) {
  }
  KERNEL(close, twin->go);
  while (KERNEL(wait4, twin->process, NULL, 0, NULL) == -EINTR) {
  }
}
