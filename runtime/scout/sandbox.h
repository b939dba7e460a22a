/* Copies of the process that can have no effect on anything. */
#ifndef KPN_SCOUT_SANDBOX_H
#define KPN_SCOUT_SANDBOX_H

#include "abi.h"

/* A copy keeps its own data terabytes from the program's, out of reach of a wild subscript. */
#define TERABYTES(count) ((uintptr_t)(count) << 40)
#define FAR_START TERABYTES(0x01)
#define FAR_CHANNEL TERABYTES(0x01)
#define FAR_TRACKER TERABYTES(0x02)
#define FAR_TRACE TERABYTES(0x03)
#define FAR_PAGE_NUMBERS TERABYTES(0x04)
#define FAR_END TERABYTES(0x40)
/* From a byte's shadow to the byte. At a round distance the two would evict each other from the
 * first cache. A position-independent program lies above it all. */
#define SHADOW_DISTANCE (TERABYTES(0x40) + 0x5a3840)
#define PROGRAM_START TERABYTES(0x50)

/* Zeros that the copies share with the process, or null. */
void *kpn1_sandbox_share(size_t bytes);
/* Zeros that are zeros again in the child of any fork, or null. */
void *kpn1_sandbox_keep(size_t bytes);
/* Makes some of those zeros again, and gives their pages back. */
void kpn1_sandbox_clear(void *start, size_t bytes);
/* The bytes that a copy might have to duplicate, or UINT64_MAX if none may be made. */
uint64_t kpn1_sandbox_weight(void);

long kpn1_sandbox_process(void);
uint64_t kpn1_sandbox_processor_ns(void); /* that all threads of the process have had */

/* As fork. The copy reads the regular files from where the process is, and has none of its other
 * files or shared memory, except `shared`, which it finds at FAR_CHANNEL. The process gets no
 * signal from it, and `wait` does not see it. */
long kpn1_sandbox_copy(void *shared, size_t bytes);
/* In a copy, as fork, but the parent returns only once the child has ended. Its files are then
 * where they were. */
bool kpn1_sandbox_branch(void);
/* In a copy, before it runs the program's code: forbids all but harmless system calls. */
void kpn1_sandbox_confine(void);
/* Ends the copy unless this is called again in time. */
void kpn1_sandbox_allow(uint64_t ns);
uint64_t kpn1_sandbox_dirtied_bytes(void);
void kpn1_sandbox_nap(uint64_t ns);
_Noreturn void kpn1_sandbox_end(void);

/* Once this is true, the number may be another process's. */
bool kpn1_sandbox_has_ended(long copy);
void kpn1_sandbox_kill(long copy);

#endif
