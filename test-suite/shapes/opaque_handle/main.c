/* A work buffer behind a structure that is private to lib.c, and is filled in a scattered order. */
#include <stdio.h>

struct filter;
struct filter *filter_new(void);
void filter_run(struct filter *f, float *out, const short *in);
void filter_free(struct filter *f);

int main(void) {
    struct filter *f = filter_new();
    short in[256];
    while (fread(in, sizeof in, 1, stdin) == 1) {
        float out[256];
        filter_run(f, out, in);
        fwrite(out, sizeof out, 1, stdout);
    }
    filter_free(f);
    return 0;
}
