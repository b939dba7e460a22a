/* Studies a toy 64-bit cipher with a short key. First a survey of how near each key comes to the
   known ciphertext, then a search for the key itself.
   Style: contest code. A sum, a histogram and a minimum with its index; a search with break. */
#include <stdio.h>
#include <stdlib.h>

typedef unsigned long long u64;
typedef unsigned u32;

const u64 PLAIN = 0x6174746163686564ULL;
int hist[65];

u64 encipher(u64 block, u32 key) {
    u32 l = block >> 32, r = block, k = key;
    for (int round = 0; round < 96; round++) {
        l = ((l >> 8 | l << 24) + r) ^ k;
        r = (r << 3 | r >> 29) ^ l;
        k = (k << 5 | k >> 27) * 2654435761u + round;
    }
    return (u64)l << 32 | r;
}

int main(int argc, char **argv) {
    int n = 10000 * (argc > 1 ? atoi(argv[1]) : 100);
    u64 target = encipher(PLAIN, 2 * n + 17);

    long long total = 0;
    int best = 65, bestKey = -1;
    for (int key = 0; key < n; key++) {
        int d = __builtin_popcountll(encipher(PLAIN, key) ^ target);
        total += d;
        hist[d]++;
        if (d < best) best = d, bestKey = key;
    }
    printf("total %lld, nearest key %d at %d bits\n", total, bestKey, best);
    for (int d = 0; d <= 64; d++)
        if (hist[d]) printf("%2d %d\n", d, hist[d]);

    int key;
    for (key = n; key < 1 << 30; key++)
        if (encipher(PLAIN, key) == target) break;
    if (key < 1 << 30) printf("found key %d\n", key);
    else puts("no key");
    return 0;
}
