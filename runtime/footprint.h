/* The bytes that each scheduler charges for its own records, on any target. The compiler reads them
 * from here, so that it can tell to the byte what fits. */
#ifndef KPN_FOOTPRINT_H
#define KPN_FOOTPRINT_H

#define KPN_LINE 64
#define KPN_PLACEMENT_BYTES 56
#define KPN_VIEW_BYTES 16
#define KPN_MARK_BYTES 16 /* for each stream */

/* Room for any address modulo a line, and an empty one against false sharing by the prefetcher. */
#define KPN_HOSTED_PADDING (3 * KPN_LINE)
#define KPN_HOSTED_RUN_BYTES (4 * KPN_LINE)
#define KPN_HOSTED_TASK_BYTES 64
#define KPN_HOSTED_SLOT_BYTES (10 * KPN_LINE)
#define KPN_HOSTED_GENERATORS_BYTES (5 * KPN_LINE)
#define KPN_HOSTED_CLAIMS_BYTES ((3 << 20) + (652 << 10))

#define KPN_STATIC_CORE_BYTES 64
/* A board with words of 4 bytes charges half of this, and of a placement and a view. */
#define KPN_STATIC_SLOT_BYTES 224

#endif
