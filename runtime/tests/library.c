/* A shared object with its own copy of the runtime, for process.c to unload. */
#include "harness.h"

__attribute__((visibility("default"))) uint64_t digest(void) {
  static struct kpn_site site = {.flags = KPN_SITE_FORCED};
  return run_digest(&site, 2000, NULL);
}
