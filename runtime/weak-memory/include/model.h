/* What src/hooks.rs offers a scenario. */
#ifndef KPN_MODEL_H
#define KPN_MODEL_H

#include <stdbool.h>

enum { MODEL_THREADS = 4 };

/* Threads are numbered in the order of their start, and the scenario itself is thread 0. */
unsigned model_thread(void);
unsigned model_spawn(void *(*body)(void *), void *argument);
void model_join(unsigned thread);

/* Ends a fruitless round of a loop that does nothing but those loads. */
void model_spin(unsigned loads);

/* Lets any one later futex sleep return for no reason. */
void model_allow_early_return(void);

int *model_errno(void);

void model_expect(bool holds, const char *condition);
#define EXPECT(condition) model_expect(condition, #condition)

#endif
