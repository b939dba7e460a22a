/* From its first thread on, glibc locks each FILE for good, and `getc` takes five times as long.
 * Helpers never use a stream, so while all other threads are helpers, the program's transfers can
 * go straight to the buffer, as glibc's own `getc_unlocked` macro does. Anything else is libc's. */
#include "port_linux_stdio.h"

#include <string.h>

/* What `pthread_atfork`, a free name, calls. */
WEAK int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                           void *);
extern WEAK void *__dso_handle;

/* ---- Who else is there ---- */

static _Atomic unsigned no_count = -1;

/* `own` rises only while no other thread of the program can read it, and falls before the count of
 * all threads does. So whoever reads that count first never finds them equal by chance. */
struct kpn_company kpn1_company = {
    .threads = &no_count, .threads_between_runs = &no_count, .own = 1};

static void forget_helpers(void) {
  atomic_store_explicit(&kpn1_company.own, 1, memory_order_relaxed);
}

static bool has_only_helpers(void) {
  _Atomic unsigned *count = atomic_load_explicit(&kpn1_company.threads, memory_order_relaxed);
  unsigned threads = atomic_load_explicit(count, memory_order_acquire);
  return threads == atomic_load_explicit(&kpn1_company.own, memory_order_relaxed);
}

bool kpn1_is_alone(void) {
  return has_only_helpers() || (is_glibc() && !kpn1_port_has_had_threads());
}

void kpn1_port_count_helper(int change) {
  atomic_fetch_add_explicit(&kpn1_company.own, change, memory_order_relaxed);
  /* glibc lowers its count with no order of its own. */
  atomic_thread_fence(memory_order_release);
}

void kpn1_port_note_run(bool is_running) {
  _Atomic unsigned *count = atomic_load_explicit(&kpn1_company.threads, memory_order_relaxed);
  atomic_store_explicit(&kpn1_company.threads_between_runs, is_running ? &no_count : count,
                        memory_order_relaxed);
}

/* ---- In place of libc's ---- */

static int own_getc(FILE *file) {
  if (has_only_helpers() && file->_IO_read_ptr < file->_IO_read_end)
    return (unsigned char)*file->_IO_read_ptr++;
  return getc(file);
}

static int own_putc(int byte, FILE *file) {
  if (has_only_helpers() && file->_IO_write_ptr < file->_IO_write_end)
    return (unsigned char)(*file->_IO_write_ptr++ = byte);
  return putc(byte, file);
}

static int own_fgetc(FILE *file) { return own_getc(file); }
static int own_fputc(int byte, FILE *file) { return own_putc(byte, file); }
static int own_getchar(void) { return own_getc(stdin); }
static int own_putchar(int byte) { return own_putc(byte, stdout); }

static int own_feof(FILE *file) {
  return has_only_helpers() ? (file->_flags & _IO_EOF_SEEN) != 0 : feof(file);
}

/* One that fills or empties the buffer is left to libc, which may go on to a system call. */
static bool fits(const char *next, const char *end, size_t size, size_t count) {
  uint64_t bytes = times(size, count);
  return bytes && next < end && bytes < (size_t)(end - next);
}

static bool is_of_bytes(const FILE *file) { return file->_mode < 0; }

static size_t own_fread(void *to, size_t size, size_t count, FILE *file) {
  if (!has_only_helpers() || !is_of_bytes(file) ||
      !fits(file->_IO_read_ptr, file->_IO_read_end, size, count))
    return fread(to, size, count, file);
  memcpy(to, file->_IO_read_ptr, size * count);
  file->_IO_read_ptr += size * count;
  return count;
}

static size_t own_fwrite(const void *from, size_t size, size_t count, FILE *file) {
  if (!has_only_helpers() || !is_of_bytes(file) || file->_flags & GLIBC_LINE_BUFFERED ||
      !fits(file->_IO_write_ptr, file->_IO_write_end, size, count))
    return fwrite(from, size, count, file);
  memcpy(file->_IO_write_ptr, from, size * count);
  file->_IO_write_ptr += size * count;
  return count;
}

#define OF_LIBC(name) (void *)name,
void *_Atomic kpn1_calls[KPN_CALLS] = {KPN_EACH_CALL(OF_LIBC)};

/* glibc keeps this count for debuggers. Null in a static program, which does without, and if a
 * sanitizer or a preloaded library has to see the calls. */
static _Atomic unsigned *find_count(void) {
#define IS_OF_LIBC(name) &&kpn1_port_is_in_libc(name)
  bool is_plain = __register_atfork && &__dso_handle KPN_EACH_CALL(IS_OF_LIBC);
  return is_plain ? kpn1_find_in_libc("__nptl_nthreads") : NULL;
}

/* The last thread then runs the exit handlers, after it has left the count. */
static bool may_outlive_main(void) {
  return kpn1_is_imported("pthread_exit") || kpn1_is_imported("thrd_exit") ||
         kpn1_is_imported("pthread_cancel");
}

bool kpn1_port_has_wrappers(void) {
  static enum { UNKNOWN, YES, NO } answer;
  if (answer == UNKNOWN)
    answer = find_count() && !may_outlive_main() ? YES : NO;
  return answer == YES;
}

void kpn1_install_wrappers(void) {
  if (kpn1_port_has_had_threads() || !kpn1_port_has_wrappers() ||
      __register_atfork(NULL, NULL, forget_helpers, __dso_handle))
    return;
  atomic_store_explicit(&kpn1_company.threads, find_count(), memory_order_relaxed);
#define INSTALL(name)                                                                              \
  atomic_store_explicit(&kpn1_calls[KPN_CALL_##name], own_##name, memory_order_relaxed);
  KPN_EACH_CALL(INSTALL)
}
