#include "port_linux_stdio.h"

#include <string.h>
#include <sys/ioctl.h>

/* ---- glibc, whose getc macros made these fields public ---- */

static bool glibc_is_open(const FILE *file) {
  return kpn1_port_readable(file, sizeof *file) && (unsigned)file->_flags >> 16 == GLIBC_MAGIC;
}

static int glibc_descriptor(const FILE *file) {
  return file->_flags & GLIBC_HAS_DESCRIPTOR ? file->_fileno : -1;
}

static bool is_terminal(int fd) {
  uint64_t settings[8];
  return KERNEL(ioctl, fd, TCGETS, settings) == 0;
}

/* glibc looks for a terminal only when it allocates the buffer, at the first write. */
static bool is_line_buffered(const FILE *file) {
  return file->_flags & GLIBC_LINE_BUFFERED || (!file->_IO_buf_base && is_terminal(file->_fileno));
}

/* Refilling such a stream flushes a line-buffered stdout, which is output in its own right. */
static bool flushes_stdout(const FILE *file) {
  return file->_flags & (GLIBC_UNBUFFERED | GLIBC_LINE_BUFFERED) && is_line_buffered(stdout);
}

/* A wide stream buffers elsewhere, and a read after a write starts with a flush. */
static bool glibc_reads_plainly(const FILE *file) {
  return file->_mode <= 0 && file->_IO_write_ptr <= file->_IO_write_base && !flushes_stdout(file);
}

static size_t glibc_held(const FILE *file) { return file->_IO_read_end - file->_IO_read_ptr; }

static bool glibc_has_pushback(const FILE *file, long offset) {
  (void)offset;
  return file->_flags & GLIBC_IN_PUSHBACK && glibc_held(file);
}

/* ---- musl ---- */

/* How its FILE begins. */
struct musl_file {
  unsigned flags;
  const char *read_next, *read_end;
  const void *close;
  const char *write_end, *write_next, *zero, *write_start;
  const void *read, *write, *seek, *buffer;
  size_t buffer_bytes;
  const struct musl_file *previous, *next; /* among open files, newest first */
  int descriptor;
};

/* The headers would rename it `fopen64`, which musl need not have. */
FILE *open_file(const char *path, const char *mode) __asm__("fopen");

static const struct musl_file *as_musl(const FILE *file) { return (const void *)file; }

static bool is_newest(const struct musl_file *file) {
  FILE *newer = open_file("/", "re");
  bool is_next = newer && as_musl(newer)->next == file;
  if (newer)
    fclose(newer);
  return is_next;
}

/* A file that is closed keeps its contents, but its neighbour no longer leads to it. */
static bool musl_is_open(const FILE *pointer) {
  const struct musl_file *file = as_musl(pointer);
  if (!kpn1_port_readable(file, sizeof *file))
    return false;
  const struct musl_file *previous = file->previous;
  return previous ? kpn1_port_readable(previous, sizeof *file) && previous->next == file
                  : is_newest(file);
}

static int musl_descriptor(const FILE *file) { return as_musl(file)->descriptor; }

static bool musl_reads_plainly(const FILE *file) {
  return as_musl(file)->write_next == as_musl(file)->write_start;
}

static size_t musl_held(const FILE *file) {
  return as_musl(file)->read_end - as_musl(file)->read_next;
}

/* ungetc overwrites the buffer and leaves no trace, so this reads the file again. */
static bool musl_has_pushback(const FILE *file, long offset) {
  char block[1024];
  const char *held = as_musl(file)->read_next;
  for (size_t left = musl_held(file), bytes; left; left -= bytes, held += bytes, offset += bytes) {
    bytes = min(left, sizeof block);
    if (!kpn1_kernel_read_at(musl_descriptor(file), block, bytes, offset) ||
        memcmp(block, held, bytes))
      return true;
  }
  return false;
}

const struct stdio *kpn1_stdio(void) {
  static const struct stdio glibc = {glibc_is_open, glibc_descriptor, glibc_reads_plainly,
                                     glibc_held, glibc_has_pushback};
  static const struct stdio musl = {musl_is_open, musl_descriptor, musl_reads_plainly, musl_held,
                                    musl_has_pushback};
  return is_glibc() ? &glibc : &musl;
}
