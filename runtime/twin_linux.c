#define _GNU_SOURCE
#include "twin_linux.h"
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static int descriptor_of(const struct kpn_stream *stream) {
  if (stream->flags & KPN_STREAM_DESCRIPTOR)
    return (int)stream->handle;
  return stream->handle ? fileno((FILE *)stream->handle) : -1;
}

static bool shares_memory(void) {
  FILE *maps = fopen("/proc/self/maps", "re");
  if (!maps)
    return true;
  char rights[5];
  bool shares = false;
  while (!shares && fscanf(maps, "%*s %4s%*[^\n]", rights) == 1)
    shares = rights[1] == 'w' && rights[3] == 's';
  fclose(maps);
  return shares;
}

bool kpn1_twin_is_possible(const struct kpn_network *network) {
  const struct kpn_stream *end = network->streams + network->stream_count;
  for (const struct kpn_stream *stream = network->streams; stream < end; stream++) {
    struct stat file, other;
    if (fstat(descriptor_of(stream), &file))
      return false;
    if (!(stream->flags & KPN_STREAM_INPUT))
      continue;
    if (!S_ISREG(file.st_mode))
      return false;
    for (const struct kpn_stream *output = network->streams; output < end; output++)
      if (!(output->flags & KPN_STREAM_INPUT) && !fstat(descriptor_of(output), &other) &&
          other.st_dev == file.st_dev && other.st_ino == file.st_ino)
        return false;
  }
  return !shares_memory();
}

/* Gives each input a position of its own, and discards output. */
static bool detach(const struct kpn_network *network, const off_t *positions) {
  for (kpn_word i = 0; i < network->stream_count; i++) {
    int old = descriptor_of(&network->streams[i]);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", old);
    bool reads = network->streams[i].flags & KPN_STREAM_INPUT;
    int new = reads ? open(path, O_RDONLY) : open("/dev/null", O_WRONLY);
    if (new < 0 || (reads && lseek(new, positions[i], SEEK_SET) < 0) || dup2(new, old) < 0)
      return false;
    close(new);
  }
  return true;
}

bool kpn1_twin_start(struct twin *twin, const struct kpn_network *network) {
  int error = errno, ends[2];
  off_t positions[network->stream_count + 1];
  for (kpn_word i = 0; i < network->stream_count; i++)
    positions[i] = lseek(descriptor_of(&network->streams[i]), 0, SEEK_CUR);
  twin->process = -1;
  if (!pipe2(ends, O_CLOEXEC)) {
    twin->process = fork();
    twin->is_self = twin->process == 0;
    close(ends[twin->is_self]);
    twin->go = ends[!twin->is_self];
    char go;
    if (twin->is_self && (read(twin->go, &go, 1) != 1 || !go || !detach(network, positions)))
      _exit(0);
    if (twin->process < 0)
      close(twin->go);
  }
  errno = error;
  return twin->process >= 0;
}

void kpn1_twin_finish(const struct twin *twin, bool lets_it_run) {
  int error = errno;
  char go = lets_it_run;
  while (write(twin->go, &go, 1) < 0 && errno == EINTR) {
  }
  close(twin->go);
  while (waitpid(twin->process, NULL, 0) < 0 && errno == EINTR) {
  }
  errno = error;
}
