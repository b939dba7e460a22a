/* The contract between the code that the pass emits and the runtime.
 *
 * A *unit* is one iteration of the transformed loop. A *batch* is a run of consecutive units, and a
 * *firing* is one task's share of one batch. A task may fire batch b once each earlier task,
 * but for those that it *passes*, has finished every batch up to and including b. A batch owns a
 * *slot* of the circular buffer from its first firing until its last.
 *
 * Every field is one pointer-sized word, so the pass lays these structures out as word arrays.
 * pass/abi generates its side from this file. The pass ends each symbol in a digest of the runtime,
 * so objects built by different versions of kpn each bring their own. */
#ifndef KPN_ABI_H
#define KPN_ABI_H

#include <stdatomic.h>
#include <stdint.h>

typedef uintptr_t kpn_word;
#define KPN_UNKNOWN UINTPTR_MAX

/* ---- The gate: when the sequential loop hands over to the network ----
 *
 *     fuel = site.fuel;  gate.state[0] = gate.failures = 0;
 *     loop:  if (fuel == 0 && (fuel = kpn1_ask(&site, &gate, remaining)) == 0) {
 *                if (region(&gate, ...) left the loop) goto its exit;
 *                fuel = 1;
 *            }
 *            fuel--;  one iteration;  goto loop;
 *     exit:  if (gate.state[0]) kpn1_leave(&site, &gate);
 *
 * `region` checks its guard and calls kpn1_run at most once; it makes no call when the guard
 * fails. A KPN_SITE_ASKS_ONCE loop has no test inside, so that it still vectorises: it asks before
 * its first iteration if remaining > site.fuel, and whatever is left runs sequentially. */

enum {
  KPN_SITE_FORCED = 1,    /* --force: use the network and its workers whatever the profit */
  KPN_SITE_ASKS_ONCE = 4, /* see above */
};

/* One per transformed loop, shared by every thread that enters it. */
struct kpn_site {
  _Atomic kpn_word fuel; /* iterations to run before the first ask; the runtime may change it */
  kpn_word iteration_ns; /* the compiler's estimate, which can be out by 100 times */
  kpn_word flags;
  kpn_word line;        /* in the source, or 0; for KPN_STATS */
  kpn_word least_slots; /* from the model: what the ring needs for its full rate; or 0 */
  kpn_word most_bytes;  /* --memory; or 0 */
  kpn_word identity;    /* names the network in KPN_TRACE, the same in every build */
  /* What libc's locks would cost the rest of the program, if that may outweigh the gain: with the
   * wrappers below, and where the runtime has none. */
  kpn_word least_tax_ns, most_tax_ns;
  /* For KPN_TOTALS: the loop's place, then a tab and a name for each task; or null. */
  const char *description;
  void *_Atomic totals; /* the runtime's, like the history; both start as zeros */
  kpn_word history[69];
};

/* One per entry to the loop, on its stack. */
struct kpn_gate {
  kpn_word state[15]; /* the runtime's; only state[0] is initialised */
  kpn_word failures;  /* runs that a task has failed; starts at 0 */
};

/* Returns 0 to enter the network now, or the iterations to run before asking again; after a
 * failure, enough to pass the batch that failed. `remaining` bounds the iterations left, or is
 * KPN_UNKNOWN. Holds nothing on return, and preserves errno and the floating-point flags, as every
 * function here does unless it says otherwise. */
kpn_word kpn1_ask(struct kpn_site *site, struct kpn_gate *gate, kpn_word remaining);

/* These serve only KPN_TOTALS, and a static mapping calls neither. `why` is one line, and says
 * which check has kept the network from running. */
void kpn1_leave(struct kpn_site *site, struct kpn_gate *gate);
void kpn1_refuse(struct kpn_site *site, const char *why);

/* ---- The program's own code, once there are helpers ----
 *
 * From its first thread on, glibc locks each FILE and counts references atomically. So the program
 * calls these functions through pointers, which lead to libc's until the runtime has wrappers. */

#define KPN_EACH_CALL(X)                                                                           \
  X(getc) X(fgetc) X(getchar) X(putc) X(fputc) X(putchar) X(feof) X(fread) X(fwrite)
#define KPN_CALL_NUMBER(name) KPN_CALL_##name,
enum { KPN_EACH_CALL(KPN_CALL_NUMBER) KPN_CALLS };
extern void *_Atomic kpn1_calls[KPN_CALLS];

/* `*threads_between_runs == own`, read in that order, is as good as `__libc_single_threaded`. */
extern struct kpn_company {
  _Atomic unsigned *_Atomic threads; /* all of the process; leads to -1 if that is unknown */
  _Atomic unsigned *_Atomic threads_between_runs;
  _Atomic unsigned own; /* one, and the helpers */
} kpn1_company;

/* ---- The network ---- */

enum {
  /* A slot has room for `bytes` per unit; without this flag, `bytes` per batch. The buffer starts
   * on a cache line of its own, at the same address modulo 64 as `origin`. */
  KPN_BUFFER_PER_UNIT = 1,
  /* `task` finds each copy holding the `bytes` at `origin`. Once per run is enough: tasks never
   * write the bytes that they rely on. With PER_UNIT, `bytes` is rounded up to 64 to give the
   * stride. */
  KPN_BUFFER_COPY_IN = 2,
  /* After the run, `origin` receives the copy at `last` of the latest committed batch that set
   * it. Only the bytes that changed go back, since `bytes` is a bound and may reach into other
   * objects. Rounds the stride as COPY_IN does. A batch that is undone does not count. */
  KPN_BUFFER_COPY_OUT = 4,
  /* Not part of a slot: the state of serial task `task`, which lives at `origin`. */
  KPN_BUFFER_STATE = 8,
  /* State that moves to cache lines of its own for the run (same address modulo 64). Only the
   * bytes that changed are written back. */
  KPN_BUFFER_RELOCATED = 16,
  /* State that is copied into the slot before each firing of `task`. Other tasks see that copy
   * as their `base`, and a rollback restores the state from it. */
  KPN_BUFFER_SAVED = 32,
  /* Written only by kpn1_journal; `bytes` is 16 times the most calls in a unit. */
  KPN_BUFFER_JOURNAL = 64,
  /* Has no `bytes`, and `origin` is a kpn_lines. A batch's `base` stands for the frame's start. */
  KPN_BUFFER_LINES = 128,
  /* Has no `bytes`, and every task's `base` is `origin`. */
  KPN_BUFFER_COMMON = 256,
  /* Either of these keeps two more copies: the working one, and the bytes as the run found them. */
  KPN_BUFFER_WRITTEN_BACK = KPN_BUFFER_RELOCATED | KPN_BUFFER_COPY_OUT,
};

/* Position p, which in a chain is unit p of the run, touches bytes start..end past p * pitch. */
struct kpn_window {
  intptr_t start, end;
};

/* What the bytes that are read but not written start out as. With zeros, `origin` is only a number.
 */
enum {
  KPN_LINES_BLANK,
  KPN_LINES_COPIED,
  KPN_LINES_ZEROS,
  KPN_LINES_NO_RING /* the frame has to serve */
};

/* A frame that is dead after the run, but for the window of a chain's last unit. */
struct kpn_lines {
  char *origin;
  kpn_word bytes, pitch;
  struct kpn_window window;
  kpn_word filling;
  const struct kpn_window *written; /* by each task; null if windows do not overlap */
};

struct kpn_buffer {
  kpn_word flags;
  kpn_word task;
  kpn_word bytes; /* may be 0, or so large that the run has to be declined */
  void *origin;
};

struct kpn_view {
  void *base; /* set by the runtime */
  void *last; /* COPY_OUT: null at the start of the batch; a task stores the copy it used last */
};

struct kpn_firing {
  kpn_word units;         /* to run, at least 1; an exit cuts the batch short in every task */
  kpn_word rounds;        /* task 0 sets it: iterations of the outermost loop that it began */
  kpn_word units_begun;   /* task 0 sets it */
  struct kpn_view *views; /* one per buffer */
  kpn_word first;         /* the number of its first unit in the run */
  intptr_t from, to;      /* in a tiled network, the positions to run */
  intptr_t pending;       /* a wavefront sets it: the batch's lowest position from `to` on */
  /* The runtime may keep more after these fields. */
};

enum {
  KPN_TASK_SERIAL = 1,   /* fires one batch at a time, in order; task 0 always does */
  KPN_TASK_CALLER = 2,   /* runs on the thread that called kpn1_run; implies SERIAL */
  KPN_TASK_MAY_FAIL = 4, /* decides a late exit, or may give up a batch */
  /* Fired several times for a batch, once for each tile, after the batch before has passed it. */
  KPN_TASK_WAVEFRONT = 8,
  /* On task 0: the loop has one iteration, and what the batches divide is its positions. Every
   * firing takes the loop's exit, which counts only in the last. A run cannot pause. */
  KPN_TASK_STRIPS = 16,
  /* A batch starts once the task is done with every earlier one whose claims conflict with its. */
  KPN_TASK_FOLLOWS_CLAIMS = 32,
  /* errno is KPN_ERRNO_UNSET on entry. The runtime leaves it alone for any other task. */
  KPN_TASK_SETS_ERRNO = 64,
  KPN_TASK_ALLOCATES = 128,
  /* It allocates more than kpn_network.heap says, and reports that with kpn1_note_allocation. */
  KPN_TASK_SIZES_VARY = 256,
  KPN_TASK_PASSES_VARIED = 512, /* and a later task may free it */
  KPN_TASK_CLAIMS_ROWS = 1024,  /* it calls kpn1_claim_row */
  /* With FOLLOWS_CLAIMS: batches use the same rows in turn, and each stays a step behind. */
  KPN_TASK_FOLLOWS_STEPS = 2048,
  /* A batch starts once the task is done with all but the last `at_once - 1` before it. */
  KPN_TASK_SPACED = 4096,
  /* A rollback has to take back its calls of rand and random, or of drand48 and its kin. */
  KPN_TASK_DRAWS_FROM_TABLE = 8192,
  KPN_TASK_DRAWS_FROM_SEED = 16384,
  KPN_TASK_DRAWS_AHEAD = KPN_TASK_DRAWS_FROM_TABLE | KPN_TASK_DRAWS_FROM_SEED,
};

/* Not 0, which libc does store at times. */
#define KPN_ERRNO_UNSET (-1)

#define KPN_FIRST_POSITION (INTPTR_MIN / 2)
#define KPN_LAST_POSITION (INTPTR_MAX / 2)

/* What a firing or a run returns. Exit numbers start at 1. */
#define KPN_PAUSED 0u
#define KPN_FAILED UINTPTR_MAX

struct kpn_task {
  /* Returns KPN_PAUSED after all its units. Task 0 may return an exit number: that batch is the
   * last, and the later tasks stop at the same place. A MAY_FAIL task may return KPN_FAILED: the
   * batches before commit, and this one and those after it are undone. */
  kpn_word (*fire)(void *frame, struct kpn_firing *firing);
  kpn_word flags;
  /* Bit k stands for the task k + 1 before this one. A task that is passed does not fail, has no
   * streams, and shares nothing in the slot with one that passes it. */
  kpn_word passes;
};

enum {
  KPN_STREAM_INPUT = 1,      /* otherwise output */
  KPN_STREAM_DESCRIPTOR = 2, /* `handle` is a file descriptor; otherwise a FILE *, maybe null */
  KPN_STREAM_AHEAD = 4,      /* task 0 reads it ahead of later tasks, after kpn1_may_read;
                              * strips, which cannot ask, are declined unless it is free to read */
  /* --read-ahead: task 0 reports what it takes from this AHEAD FILE with kpn1_log and its kin, so
   * that a rollback can put it back. Entries for the same FILE agree on this flag. */
  KPN_STREAM_LOGGED = 8,
};

/* Every stream that the tasks use. Two entries may name the same one. */
struct kpn_stream {
  kpn_word handle; /* a descriptor of KPN_UNKNOWN stands for the files that tasks open */
  kpn_word flags;
  kpn_word task;
  kpn_word credit;   /* AHEAD: bytes that may be read without asking; starts at 0 */
  kpn_word state[6]; /* the runtime's; uninitialised */
};

enum {
  KPN_EXPOSURE_WRITTEN = 1,
  KPN_EXPOSURE_READ_ALONE = 2, /* some of it may be read and not written */
  KPN_EXPOSURE_COPIED = 4,     /* the run uses a copy, or a value that was loaded before it began */
  KPN_EXPOSURE_MAPPED = 8,     /* it may be a mapping of a file, or shared with another process */
};

/* Memory that tasks use and that another thread could reach, in a network with streams. */
struct kpn_exposure {
  void *base;
  intptr_t start, end; /* from `base`; INTPTR_MIN and INTPTR_MAX if there is no bound */
  kpn_word flags;
  kpn_word first_task, last_task; /* of those that use it */
};

/* What one unit allocates. */
struct kpn_heap {
  kpn_word passed_bytes;  /* for a later task to free, so all units of a batch hold them at once */
  kpn_word scratch_bytes; /* the rest */
};

struct kpn_network {
  struct kpn_site *site;
  struct kpn_gate *gate;
  void *frame;    /* passed to each firing */
  kpn_word limit; /* pause after this many units (maybe 0), or KPN_UNKNOWN */
  kpn_word task_count;
  const struct kpn_task *tasks;
  kpn_word buffer_count;
  const struct kpn_buffer *buffers;
  kpn_word stream_count;
  struct kpn_stream *streams;
  kpn_word pending;     /* set by kpn1_run: journal entries that kpn1_replay has yet to return */
  kpn_word skew;        /* of a wavefront: the positions from one unit's start to the next's */
  kpn_word least_units; /* in a batch or a wavefront's tile, for lanes and cache lines; or 0 */
  kpn_word most_units, at_once; /* to a batch, and the batches of a SPACED task; or 0 */
  kpn_word exposure_count;
  const struct kpn_exposure *exposures;
  struct kpn_heap heap; /* as far as the sizes are known at the entry */
  char *own_arena;      /* of a standalone network; see static/mapping.h */
  const void *code;     /* what the static runtime needs only for this form of network, or null */
  kpn_word state[5];    /* the runtime's; uninitialised */
};

/* Runs batches until an exit, the limit, a failure, or until the sequential loop looks the better
 * choice. Returns the exit number, or KPN_PAUSED with all state, streams included, at the start of
 * a unit. Pausing before the first unit is how a run is declined. errno and the floating-point
 * flags end as the committed units left them. */
kpn_word kpn1_run(struct kpn_network *network);

/* Task 0 runs this before it reads up to `bytes` (maybe KPN_UNKNOWN) from an AHEAD stream:
 *
 *     if (bytes < stream->credit) stream->credit -= bytes;
 *     else if (!kpn1_may_read(network, stream, bytes)) take an exit that drains the network;
 *
 * True if the read cannot block, cannot see the network's output and, where a task may fail, can
 * be undone. Sets the credit that is left after this read. */
kpn_word kpn1_may_read(struct kpn_network *network, struct kpn_stream *stream, kpn_word bytes);

/* The same before it opens a file for reading. True for a regular one that the network does not
 * write. */
kpn_word kpn1_may_open(const struct kpn_network *network, const char *path);

/* Task 0 calls one of these after each read of a LOGGED stream, unless that read asked for
 * KPN_UNKNOWN bytes: with what fread stored, what getc returned, or fgets's result and size. */
void kpn1_log(struct kpn_stream *stream, const void *start, kpn_word bytes);
void kpn1_log_byte(struct kpn_stream *stream, kpn_word result);
void kpn1_log_line(struct kpn_stream *stream, const char *result, kpn_word size);

/* A task calls this when it finds errno set after a call. Unsets errno. Of the stamps in one
 * batch, the lexicographically greatest is the latest in program order. */
enum { KPN_MOST_STAMP_WORDS = 8 };
void kpn1_note_errno(struct kpn_firing *firing, const kpn_word *stamp, kpn_word length);

/* A task calls this before each allocation that kpn_network.heap leaves out. */
void kpn1_note_allocation(struct kpn_firing *firing, kpn_word bytes, kpn_word is_passed);

/* Output cannot be undone, so a MAY_FAIL task records the result and errno of each output call.
 * After a failure the sequential loop runs that batch again, and while network->pending is not 0
 * it calls kpn1_replay in place of each output call. That sets errno if the call did. */
void kpn1_journal(struct kpn_firing *firing, uint64_t result);
uint64_t kpn1_replay(struct kpn_network *network);

/* The last task that may fail logs its writes in place, each as `room` bytes that start with the
 * old ones, and then this. When it gives up, it calls kpn1_undo on the batch's log. */
struct kpn_undo {
  char *address;
  kpn_word bytes, room;
};

void kpn1_undo(const char *start, const char *end);

/* One serial task calls this for each access that the FOLLOWS_CLAIMS task after it will make to
 * memory that batches share. All accesses to the same memory number its locations alike.
 * Two claims conflict if they share a location and either writes. */
void kpn1_claim(struct kpn_firing *firing, kpn_word first, kpn_word last, kpn_word writes);

/* The same for `bytes` at an address. */
void kpn1_claim_row(struct kpn_firing *firing, kpn_word start, kpn_word bytes, kpn_word writes);

/* If this is 0, one claim that covers many rows of the firing is as good as one for each. */
kpn_word kpn1_lists_rows(const struct kpn_firing *firing);

/* A *step* is an iteration of one inner loop, and a row is used only in the step that claims it.
 * The task that claims calls the first at the start of each step, and a FOLLOWS_STEPS task the
 * second. That returns 0 if the run has been abandoned, and the task then ends its firing. */
void kpn1_claim_step(struct kpn_firing *firing);
kpn_word kpn1_follow_step(struct kpn_firing *firing);

/* On bare metal, where memcpy may go byte by byte. Quickest if both addresses are aligned alike. */
void kpn1_copy(char *to, const char *from, kpn_word bytes);

/* True if the bytes can be read without a fault. Guards use it before they load early. */
kpn_word kpn1_readable(const void *start, kpn_word bytes);

/* True if no other file has replaced this function of libc. */
kpn_word kpn1_is_in_libc(const void *function);

/* How many of the bytes `readable` finds to be there, from the first on. */
kpn_word kpn1_readable_part(const char *start, kpn_word bytes,
                            kpn_word (*readable)(const void *, kpn_word));

/* `bytes` from `offset` past each of the pointers in a table. */
struct kpn_rows {
  void *const *table;
  kpn_word count, offset, bytes;
};

/* True only if no row of `a` overlaps one of `b`. Quickest if the rows of `a` ascend. */
kpn_word kpn1_rows_apart(const struct kpn_rows *a, const struct kpn_rows *b);

/* True only if no two of the rows overlap. Quickest if they ascend or descend. */
kpn_word kpn1_rows_distinct(const struct kpn_rows *);

/* ---- The inspector: part of the guard, where every unit touches the same bytes ---- */

/* What a unit touches through one base. */
struct kpn_footprint {
  const char *root;
  /* KPN_UNKNOWN, or else the size of a variable that visits only have to stay inside */
  kpn_word size;
  intptr_t scratch_start, scratch_end; /* bytes that must be written before they are read */
  intptr_t low, high;                  /* set by kpn1_inspect: the visits were to low..high */
  kpn_word state[10];                  /* the runtime's; uninitialised */
};

struct kpn_inspection {
  /* Calls kpn1_visit for each access, in order. False if that was, or if it runs out of steps,
   * would trap, or comes to a cold path. */
  kpn_word (*walk)(struct kpn_inspection *, void *frame);
  void *frame;
  kpn_word (*readable)(const void *, kpn_word);
  kpn_word count;
  struct kpn_footprint *footprints;
  kpn_word steps; /* that the walk has left */
};

enum { KPN_VISIT_READS, KPN_VISIT_FILLS, KPN_VISIT_LOADS /* the walk itself reads them next */ };

/* Walks as often as it takes to check all scratch. False if the guard is to fail. */
kpn_word kpn1_inspect(struct kpn_inspection *);
kpn_word kpn1_visit(const struct kpn_inspection *, struct kpn_footprint *, const char *address,
                    kpn_word bytes, kpn_word how);
/* For a pointer that the walk has loaded. Null unless it is the root of exactly one footprint. */
struct kpn_footprint *kpn1_footprint_at(const struct kpn_inspection *, const char *root);

#endif
