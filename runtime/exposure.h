/* Memory that someone else can see, and whose accesses the loop's input and output put in order. */
#ifndef KPN_EXPOSURE_H
#define KPN_EXPOSURE_H

#include "abi.h"
#include <stdbool.h>

/* False if the run has to be declined. The streams must be open. `helpers` counts the runtime's own
 * threads, and is null if there are none. */
bool kpn1_exposure_is_safe(const struct kpn_network *, unsigned (*helpers)(void));

#endif
