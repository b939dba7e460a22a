/* Modules with methods, chosen once at start-up and allocated from the handle's own pool. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 64 };
typedef struct handle handle;
typedef struct { void (*run)(handle *, const unsigned char *, int *); float *basis; } transform;
typedef struct { void (*put)(handle *, const int *); int last; } coder;
struct handle {
    void *(*alloc)(handle *, size_t);
    void (*fail)(handle *);
    char *pool; size_t used;
    transform *transform; coder *coder;
};

static void fail(handle *h) { (void)h; exit(1); }
static void *from_pool(handle *h, size_t n) {
#ifdef MALLOC
    void *own = malloc(n);
    if (!own) h->fail(h);
    return own;
#else
    if (!h->pool) h->pool = malloc(1 << 16);
    if (!h->pool || h->used + n > 1 << 16) h->fail(h);
    void *p = h->pool + h->used;
    h->used += (n + 15) / 16 * 16;
    return p;
#endif
}
static void dct(handle *h, const unsigned char *in, int *out) {
    for (int k = 0; k < N; k++) {
        float sum = 0;
        for (int i = 0; i < N; i++) sum += h->transform->basis[k * N + i] * in[i];
        out[k] = sum / (8 + k);
    }
}
static void copy(handle *h, const unsigned char *in, int *out) { (void)h; for (int k = 0; k < N; k++) out[k] = in[k]; }
static void put_delta(handle *h, const int *c) {
    unsigned char bytes[N];
    for (int k = 0; k < N; k++) bytes[k] = c[k] - h->coder->last, h->coder->last = c[k];
    if (fwrite(bytes, N, 1, stdout) != 1) h->fail(h);
}

__attribute__((noinline)) static void create(handle *h) { *h = (handle){ from_pool, fail }; }
__attribute__((noinline)) static void start(handle *h, int lossless) {
    h->transform = h->alloc(h, sizeof(transform));
    h->transform->run = lossless ? copy : dct;
    h->transform->basis = h->alloc(h, N * N * sizeof(float));
    for (int i = 0; i < N * N; i++) h->transform->basis[i] = cosf(3.14159265f * (i % N + 0.5f) * (i / N) / N);
    h->coder = h->alloc(h, sizeof(coder));
    *h->coder = (coder){ put_delta, 0 };
}

int main(int argc, char **argv) {
    static handle h;
    unsigned char block[N];
    (void)argv;
    create(&h);
    start(&h, argc > 1);
    while (fread(block, N, 1, stdin) == 1) {
        int coefficients[N];
        h.transform->run(&h, block, coefficients);
        h.coder->put(&h, coefficients);
    }
    return 0;
}
