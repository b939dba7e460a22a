/* What differs under an operating system. On bare metal no read passes a write, so the runtime has
 * nothing to do with streams. */
#ifndef KPN_STATIC_SYSTEM_H
#define KPN_STATIC_SYSTEM_H

#include "../abi.h"
#include <stdbool.h>

#if __STDC_HOSTED__

#include "../streams.h"

typedef struct port_mark stream_mark;

#define IF_HOSTED(call, otherwise) (call)

struct run;

/* ---- admission.c ---- */

/* Opens the streams, and may lower the run's limit and batch size. False if it is declined. */
bool kpn1_static_admit(struct run *);

/* ---- port_posix.c ---- */

/* What each further core's thread will get. */
size_t kpn1_static_stack_bytes(void);

/* ---- records.c: what KPN_STATS and KPN_TRACE ask for ---- */

void kpn1_static_note_run(const struct run *);
void kpn1_static_note_firing(unsigned core);
void kpn1_static_note_wait(unsigned core, bool is_over);
void kpn1_static_record_firing(unsigned core, kpn_word task, const struct kpn_firing *,
                               kpn_word result);
void kpn1_static_record_run(const struct run *);

#else

typedef char stream_mark;

#define IF_HOSTED(call, otherwise) (otherwise)

#endif

/* For what only a run that holds the cores may do. */
#define IF_SHARED(run, call) IF_HOSTED((run)->in_turn ? (void)0 : (call), (void)0)

#endif
