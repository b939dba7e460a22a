/* What --audit adds calls to, and the claims of a plan. pass/src/audit/claims.rs mirrors the
 * structures, whose fields are all words. docs/audit.md is the manual.
 *
 * A *run* is what one call of kpn1_run would have done: the units from an entry to an exit or a
 * pause. As with networks, a process has one at a time. No hook changes errno. */
#ifndef KPN_AUDIT_HOOKS_H
#define KPN_AUDIT_HOOKS_H

#include "../abi.h"

enum {
  CLAIM_WRITES = 1 << 0,
  CLAIM_ROOTED = 1 << 1,    /* its base is fixed, so its bounds apply */
  CLAIM_CERTAIN = 1 << 2,   /* all of its range is inside one known object */
  CLAIM_EXTENT = 1 << 3,    /* each execution comes with the value of its formula */
  CLAIM_IN_ORDER = 1 << 4,  /* its task is serial, or follows claims on its cell */
  CLAIM_UNWRITTEN = 1 << 5, /* a read that may be made at any time in the run */
  CLAIM_PER_UNIT = 1 << 6,  /* units do not see each other's writes */
  CLAIM_BLANK = 1 << 7,     /* the cell's copy starts out empty */
  CLAIM_SCOPED = 1 << 8,    /* a variable that each unit declares anew */
  CLAIM_DISCARDED = 1 << 9, /* writes go to a copy */
  CLAIM_COPY_OUT = 1 << 10, /* of which the last one goes back */
  CLAIM_COMPLETE = 1 << 11, /* and has all that any unit wrote */
  CLAIM_WINDOW = 1 << 12,   /* the copy is a line buffer; a chain writes its last window back */
  CLAIM_DIRECT = 1 << 13,   /* on a head: a load or store through one base */
  CLAIM_TESTED = 1 << 14,   /* the task gives up its batch if the access leaves the range */
  CLAIM_SPACED = 1 << 15,   /* units that are the plan's distance apart keep their order */
  CLAIM_PER_TRIP = 1 << 16, /* the positions of a nest each have their own */
};

/* Each statement has a *head*, followed by a claim for each access that it declares. The head
 * stands for an access that fits none of them, or several. Number 0 is not used. */
struct claim {
  kpn_word accesses; /* on a head */
  kpn_word flags;
  kpn_word task;
  kpn_word cell; /* from 1; 0 on a head */
  kpn_word base;
  intptr_t low, high; /* the first and the last byte that it may touch, from the base */
  kpn_word copy;      /* from 1: the copy that it goes to */
  kpn_word snapshot;  /* from 1: the snapshot that it reads */
  kpn_word source;    /* these two are places in the plan's text */
  kpn_word name;
};

/* Bytes start..end of a base. In a line buffer, position p has those from..to past p * pitch. */
struct copy {
  intptr_t start, end, pitch, from, to;
};

/* A channel or a journal. */
struct room {
  kpn_word most, used; /* by a unit */
  kpn_word name;
};

enum { FORM_CHAIN, FORM_WAVEFRONT, FORM_STRIPS };

struct plan {
  const struct claim *claims;
  kpn_word claim_count;
  const char *text; /* strings, of which the first says where the loop is */
  kpn_word line, form, tasks, cells, snapshots;
  const kpn_word *entangled; /* the pairs of cells, in ascending order */
  kpn_word entangled_count;
  kpn_word distance;
  const kpn_word *passes; /* of each task, as in kpn_task */
  /* The rest is worked out at the entry. */
  const kpn_word *roots;
  const struct copy *copies;
  struct room *rooms;
  kpn_word room_count;
  kpn_word limit;       /* of units */
  kpn_word positions;   /* of strips */
  kpn_word has_extents; /* what their formulas assume holds */
};

/* The first three are exits, by their modes. A run *fails* where a task would give up its batch. */
enum { END_FIRST, END_LATE, END_UNTESTED, END_PAUSED, END_FAILED };

/* ---- In a planned loop ---- */

/* As kpn1_ask, but `fuel` receives the iterations to run before the next ask. */
kpn_word kpn1_audit_ask(struct kpn_gate *gate, kpn_word *fuel);
void kpn1_audit_begin(const struct plan *plan, struct kpn_gate *gate);
/* Starts a unit. False if the run is over, and the hooks then act as they do outside loops. */
kpn_word kpn1_audit_unit(void);
kpn_word kpn1_audit_is_running(void);
void kpn1_audit_end(kpn_word how);
/* Sometimes false, so that the exit which this leads to is audited too. */
kpn_word kpn1_audit_may_read(void);
/* The run fails if a count of trips, or the end of an access, is beyond its limit. */
void kpn1_audit_at_most(kpn_word value, kpn_word limit);
void kpn1_audit_position(intptr_t position);
void kpn1_audit_snapshot(kpn_word snapshot);
void kpn1_audit_send(kpn_word room, kpn_word amount);
/* A load or a store, with the extent of the first access that it declares. */
void kpn1_audit_access(kpn_word head, kpn_word address, kpn_word bytes, intptr_t offset,
                       intptr_t size, kpn_word writes);
/* Before a call: the extent of one of its accesses. */
void kpn1_audit_extent(kpn_word claim, intptr_t offset, intptr_t size);
/* Between these two, this thread's accesses are those of the statement. */
void kpn1_audit_call(kpn_word head, const void *stack_pointer);
void kpn1_audit_return(void);

/* ---- Everywhere else; libc.c has more ---- */

void kpn1_audit_read(const char *source, kpn_word address, kpn_word bytes);
void kpn1_audit_write(const char *source, kpn_word address, kpn_word bytes);
/* The bytes are a new variable or allocation, and have no past. */
void kpn1_audit_variable(kpn_word address, kpn_word bytes);
void kpn1_audit_allocation(const void *start, kpn_word count, kpn_word size);

#endif
