/* Takes the place of the compiler's header, and sends each atomic access to src/hooks.rs. */
#ifndef KPN_MODEL_STDATOMIC_H
#define KPN_MODEL_STDATOMIC_H

#include <stddef.h>
#include <stdint.h>

/* An atomic's bytes hold only its first value, which atomic_init writes as a plain store. */
#define _Atomic
#define atomic_init(object, value) ((void)(*(object) = (value)))

/* As `Order` in src/memory.rs. */
enum {
  memory_order_relaxed,
  memory_order_acquire,
  memory_order_release,
  memory_order_acq_rel,
  memory_order_seq_cst,
};

struct model_access {
  const void *object;
  size_t bytes;
  const char *file;
  uint32_t line, order;
};

uint64_t model_load(const struct model_access *);
void model_store(const struct model_access *, uint64_t value);
uint64_t model_exchange(const struct model_access *, uint64_t value);
uint64_t model_add(const struct model_access *, uint64_t value);
_Bool model_compare_exchange(const struct model_access *, void *expected, uint64_t value);

#define MODEL_CALL(function, object, order, ...)                                                   \
  function(&(struct model_access){object, sizeof *(object), __FILE__, __LINE__, order},            \
           ##__VA_ARGS__)
#define MODEL_READ(function, object, ...)                                                          \
  ({ (__typeof__(*(object)))MODEL_CALL(function, object, __VA_ARGS__); })

#define atomic_load_explicit(object, order) MODEL_READ(model_load, object, order)
#define atomic_store_explicit(object, value, order)                                                \
  MODEL_CALL(model_store, object, order, (uint64_t)(value))
#define atomic_exchange_explicit(object, value, order)                                             \
  MODEL_READ(model_exchange, object, order, value)
#define atomic_fetch_add_explicit(object, value, order) MODEL_READ(model_add, object, order, value)
#define atomic_fetch_sub_explicit(object, value, order)                                            \
  MODEL_READ(model_add, object, order, -(uint64_t)(value))
/* A failure is always relaxed, which can only add executions. */
#define atomic_compare_exchange_strong_explicit(object, expected, value, order, failure)           \
  MODEL_CALL(model_compare_exchange, object, order, expected, value)

/* No scenario has a signal handler. */
#define atomic_signal_fence(order) ((void)(order))

#endif
