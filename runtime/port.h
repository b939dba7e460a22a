/* Everything that the runtime needs from the operating system and from libc's internals.
 * These functions may change errno, and all of them fail silently. */
#ifndef KPN_PORT_H
#define KPN_PORT_H

#include "abi.h"
#include <stdbool.h>
#include <stddef.h>

/* ---- Time and waiting: these leave errno alone, as a wavefront waits inside a firing ---- */

#define PORT_FOREVER UINT64_MAX

uint64_t kpn1_port_now(void);         /* monotonic nanoseconds */
uint64_t kpn1_port_thread_time(void); /* that this thread has had a core for; a system call */

/* Sleeps if *word is `expected`. May return early; false means that the time ran out. */
bool kpn1_port_sleep(_Atomic uint32_t *word, uint32_t expected, uint64_t ns);
void kpn1_port_wake(_Atomic uint32_t *word, int sleepers);
void kpn1_port_yield(void);

static inline void port_relax(void) {
#if defined(__x86_64__) || defined(__i386__)
  __asm__ volatile("pause");
#elif defined(__aarch64__)
  __asm__ volatile("isb");
#endif
}

/* ---- Memory ---- */

/* Page-aligned memory that costs nothing until it is touched, or null. */
void *kpn1_port_map(size_t bytes);
void kpn1_port_unmap(void *start, size_t bytes);
/* How much of a mapped range has ever been touched, in whole pages. */
size_t kpn1_port_touched(const void *start, size_t bytes);
bool kpn1_port_readable(const void *start, size_t bytes);
/* What the limits on the process let it map yet; UINT64_MAX if there are none. */
uint64_t kpn1_port_headroom(void);

struct port_mapping {
  uintptr_t start, end;
  bool writable, shared;
  bool is_device; /* or anonymous and shared */
  uint64_t inode; /* 0 if it has no file */
};

/* Visits them in ascending order until `visit` returns false. False if they are unknown; slow. */
bool kpn1_port_mappings(bool (*visit)(const struct port_mapping *, void *), void *);

/* ---- The process and its threads ---- */

const char *kpn1_port_variable(const char *name);
void kpn1_port_append(const char *path, const char *text, size_t bytes);

struct port_extension {
  bool afresh;      /* empty the file first */
  const char *head; /* starts an empty file */
  const char *text;
  size_t head_bytes, bytes;
  size_t overlap; /* the bytes at the end of any other file that `text` replaces */
};

/* Adds to a regular file, in one piece even if other processes do the same. */
void kpn1_port_extend(const char *path, struct port_extension);

unsigned kpn1_port_own_core(void);
/* Moves this thread to another core if it is on that one and may. */
void kpn1_port_avoid_core(unsigned core);

unsigned kpn1_port_cores(void);      /* that this thread may run on */
unsigned kpn1_port_core_quota(void); /* UINT_MAX if there is none; slow */
bool kpn1_port_is_saturated(void);   /* more threads want a core than the machine has; slow */

kpn_word kpn1_port_process_id(void);
kpn_word kpn1_port_thread_id(void); /* changes across fork */
kpn_word kpn1_port_self(void);      /* tells live threads apart, and is no system call */
uint64_t kpn1_port_threads(void);   /* in the process, or more; slow if there are several */
/* As deep as the stack that the caller is on, or SIZE_MAX if that is unknown. Needs the token. */
size_t kpn1_port_stack_bytes(void);

/* The thread takes no asynchronous signals. *thread is 0 if it could not be started. Needs the
 * token, and leaves errno alone. If there is an `is_counted`, it tells whether wrappers know the
 * thread for a helper. */
bool kpn1_port_start_thread(kpn_word *thread, bool *is_counted, size_t stack_bytes,
                            void *(*body)(void *), void *);
void kpn1_port_join_thread(kpn_word thread);

/* Blocks all but faults, and returns the mask that it found. Both leave errno alone. */
uint64_t kpn1_port_block_signals(void);
void kpn1_port_restore_signals(uint64_t mask);

/* From its first thread on, libc takes locks that it did not need before. */
bool kpn1_port_has_had_threads(void);
/* Whether kpn1_calls can spare the program those of its streams. Needs the token. */
bool kpn1_port_has_wrappers(void);
/* A helper that has been counted calls this with -1 before it ends. */
void kpn1_port_count_helper(int change);
/* Helpers are at work, or idle again. Needs the scheduler's lock. */
void kpn1_port_note_run(bool is_running);

/* Runs `body`, and `unwinding` if a cancellation or a longjmp leaves it. */
void kpn1_port_protect(void (*body)(void *), void (*unwinding)(void *), void *);
/* False if a signal handler could leave it unnoticed. Needs the token. */
bool kpn1_port_can_protect(void);

/* The calling thread's locale; null stands for the global one. */
void *kpn1_port_locale(void);
void kpn1_port_set_locale(void *locale);

/* ---- The generators behind rand and drand48: these need the token, or a run ---- */

struct port_generators {
  char table[256];
  uint64_t seed;
};

/* `flags` are those of the task that draws. False if its generators' state is out of reach. */
bool kpn1_port_can_mark_generators(kpn_word flags);
void kpn1_port_mark_generators(struct port_generators *, kpn_word flags);
void kpn1_port_rewind_generators(const struct port_generators *, kpn_word flags);
/* Whether the function is libc's own, and none that the program has put in its place. */
bool kpn1_port_is_in_libc(const void *function);

/* ---- Streams: `handle` is never a null FILE * ---- */

enum port_file_kind {
  PORT_FILE_OPAQUE,  /* a FILE with no descriptor, or no FILE at all */
  PORT_FILE_REGULAR, /* never blocks, and can be rewound */
  PORT_FILE_NULL,    /* never blocks, and never returns what was written */
  PORT_FILE_PIPE,
  PORT_FILE_SOCKET, /* of the byte-stream kind */
  PORT_FILE_OTHER,
};

struct port_file {
  enum port_file_kind kind;
  kpn_word device, inode; /* equal for the same file */
};

struct port_mark {
  int64_t offset;
  int flags;
};

struct port_file kpn1_port_identify(const struct kpn_stream *);
/* For a file that is about to be opened for reading. */
struct port_file kpn1_port_identify_path(const char *path);
/* Negative if it has none. */
int kpn1_port_descriptor(const struct kpn_stream *);

/* Bytes that a pipe or socket can deliver now. */
size_t kpn1_port_available(const struct kpn_stream *);
/* Tries to let a pipe hold `bytes`. */
void kpn1_port_widen(const struct kpn_stream *, size_t bytes);

/* False if the stream is in a state that kpn1_port_rewind could not bring back. */
bool kpn1_port_mark(const struct kpn_stream *, struct port_mark *);
void kpn1_port_rewind(const struct kpn_stream *, const struct port_mark *);

/* Whether kpn1_port_put_back can take any number of bytes. */
bool kpn1_port_can_put_back(void);
/* For a FILE that cannot seek: its end-of-file and error indicators, and a return to them with
 * `bytes` to be read before anything else. */
int kpn1_port_indicators(const struct kpn_stream *);
void kpn1_port_put_back(const struct kpn_stream *, const unsigned char *start, size_t bytes,
                        int indicators);

bool kpn1_port_try_lock(const struct kpn_stream *);
void kpn1_port_unlock(const struct kpn_stream *);

#endif
