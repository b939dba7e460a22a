/* The trace's file on Linux. It is open only during a flush, so the program never sees it. */
#include "port_linux.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

enum { LOCK_ATTEMPTS = 100, LOCK_RETRY_NS = MILLISECONDS(1) };

/* Gives up in the end: the holder may have been stopped, or have jumped out of a signal handler. */
static bool lock_file(long fd) {
  _Atomic uint32_t never = 0;
  for (int attempt = 0; attempt < LOCK_ATTEMPTS; attempt++) {
    if (KERNEL(flock, fd, LOCK_EX | LOCK_NB) != -EWOULDBLOCK)
      return true;
    kpn1_port_sleep(&never, 0, LOCK_RETRY_NS);
  }
  return false;
}

static void extend(long fd, struct port_extension more) {
  if (more.afresh && KERNEL(ftruncate, fd, 0L))
    return;
  long size = KERNEL(lseek, fd, 0L, SEEK_END);
  if (size < 0)
    return;
  if (size == 0)
    KERNEL(write, fd, more.head, more.head_bytes);
  else
    KERNEL(lseek, fd, -(long)more.overlap, SEEK_END);
  KERNEL(write, fd, more.text, more.bytes);
}

void kpn1_port_extend(const char *path, struct port_extension more) {
  long fd =
      KERNEL(openat, AT_FDCWD, path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0666);
  if (fd < 0)
    return;
  if (lock_file(fd)) {
    extend(fd, more);
    KERNEL(flock, fd, LOCK_UN); /* a fork may have copied the descriptor */
  }
  KERNEL(close, fd);
}
