#include <stddef.h>

void *allocate(size_t bytes);

struct matcher;
struct matcher *matcher_new(void);
unsigned matcher_score(struct matcher *, unsigned block);
unsigned matcher_smooth(struct matcher *, unsigned score);
