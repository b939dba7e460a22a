/* Descriptors on Linux, and the fields of glibc's FILE that its own getc macros made public. */
#include "port_linux.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

/* glibc's reserved names for flockfile, fgetpos64 and their kin. */
void _IO_flockfile(FILE *);
int _IO_ftrylockfile(FILE *);
void _IO_funlockfile(FILE *);
int _IO_fgetpos64(FILE *, fpos64_t *);
int _IO_fsetpos64(FILE *, const fpos64_t *);

enum {
  FILE_MAGIC = 0xfbad,          /* _IO_MAGIC: the upper half of the flags */
  FILE_UNBUFFERED = 0x2,        /* _IO_UNBUFFERED */
  FILE_LINE_BUFFERED = 0x200,   /* _IO_LINE_BUF */
  FILE_IN_PUSHBACK = 0x100,     /* _IO_IN_BACKUP: the read pointers are in ungetc's own area */
  FILE_HAS_DESCRIPTOR = 0x2000, /* _IO_IS_FILEBUF */
  FILE_INDICATORS = _IO_EOF_SEEN | _IO_ERR_SEEN,
  DEVICE_NULL = 0x103, /* major 1, minor 3 */
  DEVICE_ZERO = 0x105,
  WIDEST_PIPE = 1 << 20, /* the default limit for an ordinary user */
};

static FILE *file_of(const struct kpn_stream *stream) {
  return stream->flags & KPN_STREAM_DESCRIPTOR ? NULL : (FILE *)stream->handle;
}

int kpn1_port_descriptor(const struct kpn_stream *stream) {
  const FILE *file = file_of(stream);
  if (!file)
    return (int)stream->handle;
  return file->_flags & FILE_HAS_DESCRIPTOR ? file->_fileno : -1;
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
  return (uintptr_t)file % _Alignof(FILE) == 0 && kpn1_port_readable(file, sizeof *file) &&
         (unsigned)file->_flags >> 16 == FILE_MAGIC;
}

static bool is_terminal(int fd) {
  uint64_t settings[8];
  return KERNEL(ioctl, fd, TCGETS, settings) == 0;
}

/* glibc looks for a terminal only when it allocates the buffer, at the first write. */
static bool is_line_buffered(const FILE *file) {
  return file->_flags & FILE_LINE_BUFFERED || (!file->_IO_buf_base && is_terminal(file->_fileno));
}

/* Refilling such a stream flushes a line-buffered stdout, which is output in its own right. */
static bool flushes_stdout(const FILE *file) {
  return file->_flags & (FILE_UNBUFFERED | FILE_LINE_BUFFERED) && is_line_buffered(stdout);
}

static enum port_file_kind kind_of(const struct kpn_stream *stream, const struct stat *status) {
  FILE *file = file_of(stream);
  bool input = stream->flags & KPN_STREAM_INPUT;
  /* A wide stream buffers elsewhere, and a read after a write starts with a flush. */
  if (input && file && (file->_mode > 0 || file->_IO_write_ptr > file->_IO_write_base))
    return PORT_FILE_OTHER;
  if (input && file && flushes_stdout(file))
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
  size_t bytes = file->_IO_read_end - file->_IO_read_ptr;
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
  _IO_flockfile(file);
  /* A seek forgets pushed-back bytes that differ from the file's. */
  bool pushback = file->_flags & FILE_IN_PUSHBACK && file->_IO_read_ptr < file->_IO_read_end;
  fpos64_t position;
  mark->offset = pushback || _IO_fgetpos64(file, &position) ? -1 : position.__pos;
  mark->flags = file->_flags & FILE_INDICATORS;
  _IO_funlockfile(file);
  return mark->offset >= 0;
}

void kpn1_port_rewind(const struct kpn_stream *stream, const struct port_mark *mark) {
  FILE *file = file_of(stream);
  if (!file) {
    kpn1_kernel_seek(kpn1_port_descriptor(stream), mark->offset, SEEK_SET);
    return;
  }
  _IO_flockfile(file);
  _IO_fsetpos64(file, &(fpos64_t){.__pos = mark->offset});
  file->_flags = (file->_flags & ~FILE_INDICATORS) | mark->flags;
  _IO_funlockfile(file);
}

int kpn1_port_indicators(const struct kpn_stream *stream) {
  FILE *file = file_of(stream);
  _IO_flockfile(file);
  int indicators = file->_flags & FILE_INDICATORS;
  _IO_funlockfile(file);
  return indicators;
}

/* glibc's ungetc doubles its area as needed, and fails only when malloc does. */
void kpn1_port_put_back(const struct kpn_stream *stream, const unsigned char *start, size_t bytes,
                        int indicators) {
  FILE *file = file_of(stream);
  _IO_flockfile(file);
  while (bytes > 0)
    if (ungetc(start[--bytes], file) == EOF)
      abort(); /* rather than go on with a hole in the input */
  file->_flags = (file->_flags & ~FILE_INDICATORS) | indicators;
  _IO_funlockfile(file);
}

bool kpn1_port_try_lock(const struct kpn_stream *stream) {
  return _IO_ftrylockfile(file_of(stream)) == 0;
}

void kpn1_port_unlock(const struct kpn_stream *stream) { _IO_funlockfile(file_of(stream)); }
