/* A machine with any number of cores, on one real thread.
 *
 * Each simulated thread has a core and a clock. Its code really runs, and the time that this takes
 * goes on its clock. Between `enter` and `leave` its clock stands still, and the thread whose clock
 * is furthest behind has the real core. */
#ifndef KPN_SIMULATION_MACHINE_H
#define KPN_SIMULATION_MACHINE_H

#include <stdbool.h>
#include <stdint.h>

/* Nanoseconds, as costs.c measures them. */
struct costs {
  double line;   /* for a store on one core to be seen on another */
  double stream; /* for each of many lines that another core has just written */
  double lock;   /* to take the scheduler's lock after another core, and to schedule */
  double signal; /* to wake a sleeper */
  double wake;   /* until it runs */
  double start;  /* to start a thread */
};

struct thread {
  uint64_t clock;
  uint64_t ran_ns; /* in all, with no waits and no costs */
  unsigned number; /* 0 for the main one */
};

const struct costs *costs(void);

struct thread *enter(void);
void leave(void);

/* All of these come between those two. */

void spend(double ns);
/* False if the time ran out. For `spin_ns` it is quick to wake. */
bool wait_for(const void *object, uint64_t spin_ns, uint64_t limit_ns);
/* Wakes the `most` that have waited longest, and returns how many were waiting. */
unsigned wake(const void *object, unsigned most);
unsigned start_thread(void *(*body)(void *), void *argument, uint64_t stack_bytes);
void join_thread(unsigned number);

#endif
