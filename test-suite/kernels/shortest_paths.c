/* Travel times between all pairs of towns, by Floyd and Warshall's algorithm on one block of memory.
 * Parallelism: in each round, only the row of the town in the middle ties the other rows together. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define NO_ROAD 100000000

static void relax_all(int towns, int *minutes)
{
    for (int via = 0; via < towns; via++)
        for (int from = 0; from < towns; from++)
            for (int to = 0; to < towns; to++) {
                int detour = minutes[from * towns + via] + minutes[via * towns + to];
                if (detour < minutes[from * towns + to])
                    minutes[from * towns + to] = detour;
            }
}

int main(int argc, char **argv)
{
    int towns = 1100 * cbrt((argc > 1 ? atoi(argv[1]) : 100) / 100.0) + 1;
    int *minutes = malloc((size_t)towns * towns * sizeof *minutes);
    uint32_t r = 2024;

    if (!minutes)
        return 1;
    for (int from = 0; from < towns; from++)
        for (int to = 0; to < towns; to++) {
            r = r * 1664525u + 1013904223u;
            minutes[from * towns + to] = from == to ? 0 : r >> 26 ? NO_ROAD : 5 + (r >> 8 & 255);
        }
    relax_all(towns, minutes);
    for (int from = 0; from < towns; from++) {
        uint32_t hash = 0;
        for (int to = 0; to < towns; to++)
            hash = hash * 31 + minutes[from * towns + to];
        printf("town %d hash %08x\n", from, hash);
    }
    free(minutes);
    return 0;
}
