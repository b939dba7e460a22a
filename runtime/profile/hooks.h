/* What an instrumented program calls; pass/src/profile adds the calls. Loops and objects are known
 * by an address in one of their module's tables. Only the thread that starts the program counts. */
#ifndef KPN_PROFILE_HOOKS_H
#define KPN_PROFILE_HOOKS_H

#include <stddef.h>
#include <stdint.h>

struct site;
struct hint;
struct member;

/* In sixteenths of an estimated nanosecond. */
extern uint64_t kpn1_profile_work;

/* `survey` is JSON, and the tables start as zeros. */
void kpn1_profile_module(const char *survey, uint64_t *counters, size_t counter_count,
                         struct site *sites, size_t site_count, char *loops, size_t loop_count,
                         char *objects, size_t object_count, struct hint *hints, size_t hint_count);

/* An object begins, with no history. `name` may be null. */
void kpn1_profile_object(const char *name, const void *start, size_t bytes);
void kpn1_profile_free(const void *start);

/* A structure's member has been loaded, and holds this pointer. Its record starts as zeros. */
void kpn1_profile_member(struct member *, const char *name, const void *pointer);
/* The site's pointer may be derived from this member. */
void kpn1_profile_through(struct site *, struct member *);

void kpn1_profile_enter(const char *loop);
void kpn1_profile_iterate(const char *loop);
void kpn1_profile_leave(const char *loop);

/* After the access. SIZE_MAX bytes stand for a string. */
void kpn1_profile_read(struct site *, const void *start, size_t bytes);
void kpn1_profile_write(struct site *, const void *start, size_t bytes);
/* Before `realloc`, which reads the whole block. */
void kpn1_profile_move(struct site *, const void *start);

/* ---- Under --check-hints ---- */

void kpn1_profile_hint(struct hint *, size_t kind, const char *loop);
/* The hint is about these bytes; 0 of them stand for the whole object. */
void kpn1_profile_mark(struct hint *, const void *start, size_t bytes);
/* It is also about every object that has this name. */
void kpn1_profile_subject(struct hint *, const char *name);
/* The site's pointer is derived from this variable of a `disjoint` or `carved` hint. */
void kpn1_profile_side(struct site *, struct hint *, size_t side);
/* This variable of a `carved` hint holds this pointer. */
void kpn1_profile_carve(struct hint *, size_t side, const void *start);
/* These bracket a call with an `effects` hint. */
void kpn1_profile_confine(struct hint *, struct site *);
void kpn1_profile_allow(const void *start, size_t bytes, size_t writes);
void kpn1_profile_release(void);
/* The program is about to abort. */
void kpn1_profile_abort(struct site *);
/* Input, output, or state inside libc. */
void kpn1_profile_outside(struct site *);

#endif
