/* Streams on Linux. */
#include "port_linux_stdio.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

WEAK __typeof__(flockfile) _IO_flockfile, _IO_funlockfile;
WEAK __typeof__(ftrylockfile) _IO_ftrylockfile;

enum {
  DEVICE_NULL = 0x103, /* major 1, minor 3 */
  DEVICE_ZERO = 0x105,
  WIDEST_PIPE = 1 << 20, /* the default limit for an ordinary user */
};

static bool has_locks(void) {
  return !is_glibc() || (_IO_flockfile && _IO_ftrylockfile && _IO_funlockfile);
}

static void lock(FILE *file) {
  if (has_locks())
    RESERVED(_IO_flockfile, flockfile)(file);
}

static void unlock(FILE *file) {
  if (has_locks())
    RESERVED(_IO_funlockfile, funlockfile)(file);
}

static FILE *file_of(const struct kpn_stream *stream) {
  return stream->flags & KPN_STREAM_DESCRIPTOR ? NULL : (FILE *)stream->handle;
}

int kpn1_port_descriptor(const struct kpn_stream *stream) {
  const FILE *file = file_of(stream);
  return file ? kpn1_stdio()->descriptor(file) : (int)stream->handle;
}

static bool is_byte_stream(int socket) {
  int type;
  socklen_t bytes = sizeof type;
  return KERNEL(getsockopt, socket, SOL_SOCKET, SO_TYPE, &type, &bytes) == 0 && type == SOCK_STREAM;
}

/* A loop may name a stream that it never uses, and the pointer may then dangle or be unset. */
static bool is_open(const FILE *file) {
  if (file == stdin || file == stdout || file == stderr)
    return true;
  return (uintptr_t)file % sizeof(void *) == 0 && kpn1_stdio()->is_open(file);
}

static enum port_file_kind kind_of(const struct kpn_stream *stream, const struct stat *status) {
  FILE *file = file_of(stream);
  bool input = stream->flags & KPN_STREAM_INPUT;
  if (input && file && !kpn1_stdio()->reads_plainly(file))
    return PORT_FILE_OTHER;
  /* The files in /proc that can block claim to be regular and empty. */
  if (S_ISREG(status->st_mode))
    return input && status->st_size == 0 ? PORT_FILE_OTHER : PORT_FILE_REGULAR;
  if (S_ISCHR(status->st_mode) &&
      (status->st_rdev == DEVICE_NULL || status->st_rdev == DEVICE_ZERO))
    return PORT_FILE_NULL;
  if (S_ISFIFO(status->st_mode))
    return PORT_FILE_PIPE;
  if (S_ISSOCK(status->st_mode) && is_byte_stream(kpn1_port_descriptor(stream)))
    return PORT_FILE_SOCKET;
  return PORT_FILE_OTHER;
}

struct port_file kpn1_port_identify(const struct kpn_stream *stream) {
  if (file_of(stream) && !is_open(file_of(stream)))
    return (struct port_file){.kind = PORT_FILE_OPAQUE};
  int fd = kpn1_port_descriptor(stream);
  struct stat status;
  if (fd < 0 && file_of(stream))
    return (struct port_file){.kind = PORT_FILE_OPAQUE};
  if (!kpn1_kernel_status(fd, &status))
    return (struct port_file){.kind = PORT_FILE_OTHER};
  return (struct port_file){kind_of(stream, &status), status.st_dev, status.st_ino};
}

struct port_file kpn1_port_identify_path(const char *path) {
  struct port_file file = {.kind = PORT_FILE_OTHER};
  /* This kind of descriptor neither blocks nor touches a device. */
  long fd = KERNEL(openat, AT_FDCWD, path, O_PATH | O_CLOEXEC);
  if (fd < 0)
    return file;
  file = kpn1_port_identify(
      &(struct kpn_stream){.handle = fd, .flags = KPN_STREAM_INPUT | KPN_STREAM_DESCRIPTOR});
  KERNEL(close, fd);
  return file;
}

static size_t bytes_in_kernel(const struct kpn_stream *stream) {
  int bytes;
  return KERNEL(ioctl, kpn1_port_descriptor(stream), FIONREAD, &bytes) || bytes < 0 ? 0 : bytes;
}

static size_t bytes_in_stdio(const struct kpn_stream *stream) {
  FILE *file = file_of(stream);
  if (!file || !kpn1_port_try_lock(stream))
    return 0;
  size_t bytes = kpn1_stdio()->held(file);
  kpn1_port_unlock(stream);
  return bytes;
}

size_t kpn1_port_available(const struct kpn_stream *stream) {
  return bytes_in_stdio(stream) + bytes_in_kernel(stream);
}

void kpn1_port_widen(const struct kpn_stream *stream, size_t bytes) {
  long fd = kpn1_port_descriptor(stream), wanted = min(bytes, WIDEST_PIPE);
  if (KERNEL(fcntl, fd, F_GETPIPE_SZ) < wanted)
    KERNEL(fcntl, fd, F_SETPIPE_SZ, wanted);
}

bool kpn1_port_mark(const struct kpn_stream *stream, struct port_mark *mark) {
  FILE *file = file_of(stream);
  if (!file)
    return (mark->offset = kpn1_kernel_seek(kpn1_port_descriptor(stream), 0, SEEK_CUR)) >= 0;
  lock(file);
  /* A seek forgets pushed-back bytes that differ from the file's. */
  long offset = ftell(file);
  mark->offset = offset < 0 || kpn1_stdio()->has_pushback(file, offset) ? -1 : offset;
  mark->flags = indicators_of(file);
  unlock(file);
  return mark->offset >= 0;
}

void kpn1_port_rewind(const struct kpn_stream *stream, const struct port_mark *mark) {
  FILE *file = file_of(stream);
  if (!file) {
    kpn1_kernel_seek(kpn1_port_descriptor(stream), mark->offset, SEEK_SET);
    return;
  }
  lock(file);
  fseek(file, mark->offset, SEEK_SET);
  set_indicators(file, mark->flags);
  unlock(file);
}

int kpn1_port_indicators(const struct kpn_stream *stream) {
  FILE *file = file_of(stream);
  lock(file);
  int indicators = indicators_of(file);
  unlock(file);
  return indicators;
}

/* glibc's ungetc doubles its area as needed, and fails only when malloc does. musl's has 8 bytes.
 */
bool kpn1_port_can_put_back(void) { return is_glibc(); }

void kpn1_port_put_back(const struct kpn_stream *stream, const unsigned char *start, size_t bytes,
                        int indicators) {
  FILE *file = file_of(stream);
  lock(file);
  while (bytes > 0)
    if (ungetc(start[--bytes], file) == EOF)
      abort(); /* rather than go on with a hole in the input */
  set_indicators(file, indicators);
  unlock(file);
}

bool kpn1_port_try_lock(const struct kpn_stream *stream) {
  return has_locks() && RESERVED(_IO_ftrylockfile, ftrylockfile)(file_of(stream)) == 0;
}

void kpn1_port_unlock(const struct kpn_stream *stream) { unlock(file_of(stream)); }
