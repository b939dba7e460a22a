/* What it costs that data in slots, and the state of serial tasks, changes cores. */
#ifndef KPN_SIMULATION_TRAFFIC_H
#define KPN_SIMULATION_TRAFFIC_H

#include "../run.h"

enum { MOST_TASKS = 64 };

/* Nanoseconds. */
double traffic_before(const struct run *, const struct slot *, kpn_word task, unsigned thread);
void traffic_after(const struct run *, const struct slot *, kpn_word task);

#endif
