/* A forked copy of the process that can repeat a loop without any effect outside itself. */
#ifndef KPN_TWIN_LINUX_H
#define KPN_TWIN_LINUX_H

#include "abi.h"
#include <stdbool.h>
#include <sys/types.h>

struct twin {
  bool is_self;
  pid_t process;
  int go; /* the pipe that it waits on */
};

/* Not if the process shares memory, or if the loop's input cannot be read twice. */
bool kpn1_twin_is_possible(const struct kpn_network *);

/* Returns in the twin too, once kpn1_twin_finish lets it run. False if there is none. */
bool kpn1_twin_start(struct twin *, const struct kpn_network *);

/* Waits until the twin has ended. */
void kpn1_twin_finish(const struct twin *, bool lets_it_run);

#endif
