/* What the port has to know of a FILE, and libc has no function for. */
#ifndef KPN_PORT_LINUX_STDIO_H
#define KPN_PORT_LINUX_STDIO_H

#include "port_linux.h"
#include <stdio.h>

struct stdio {
  bool (*is_open)(const FILE *);   /* for any aligned pointer */
  int (*descriptor)(const FILE *); /* negative if it has none */
  /* A read takes bytes from the buffer or the descriptor, and has no other effect. */
  bool (*reads_plainly)(const FILE *);
  size_t (*held)(const FILE *); /* in the buffer, to be read */
  /* Whether the next bytes to be read may differ from those at `offset` in the file. */
  bool (*has_pushback)(const FILE *, long offset);
};

const struct stdio *kpn1_stdio(void);

enum {
  GLIBC_MAGIC = 0xfbad,          /* _IO_MAGIC: the upper half of the flags */
  GLIBC_UNBUFFERED = 0x2,        /* _IO_UNBUFFERED */
  GLIBC_LINE_BUFFERED = 0x200,   /* _IO_LINE_BUF */
  GLIBC_IN_PUSHBACK = 0x100,     /* _IO_IN_BACKUP: the read pointers are in ungetc's own area */
  GLIBC_HAS_DESCRIPTOR = 0x2000, /* _IO_IS_FILEBUF */
};

/* musl keeps these where glibc does. */
enum { FILE_INDICATORS = _IO_EOF_SEEN | _IO_ERR_SEEN };

static inline int indicators_of(const FILE *file) { return file->_flags & FILE_INDICATORS; }

static inline void set_indicators(FILE *file, int indicators) {
  file->_flags = (file->_flags & ~FILE_INDICATORS) | indicators;
}

#endif
