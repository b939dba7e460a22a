/* Waves in a basin of varying depth: each step updates two velocity fields and then the surface, on a staggered grid.
 * Parallelism: each of the three nests is parallel; successive steps can also overlap as a wavefront. */
#include "checksum.h"
#include <stdlib.h>

#define NY 900
#define NX 1000

static double level[NY][NX], depth[NY][NX], east[NY][NX + 1], north[NY + 1][NX];

static void simulate(int steps)
{
    const double pull = 0.09, drag = 0.9995;

    for (int step = 0; step < steps; step++) {
        for (int y = 0; y < NY; y++)
            for (int x = 1; x < NX; x++)
                east[y][x] = drag * east[y][x] - pull * (level[y][x] - level[y][x - 1]);
        for (int y = 1; y < NY; y++)
            for (int x = 0; x < NX; x++)
                north[y][x] = drag * north[y][x] - pull * (level[y][x] - level[y - 1][x]);
        for (int y = 0; y < NY; y++)
            for (int x = 0; x < NX; x++)
                level[y][x] -= depth[y][x] * (east[y][x + 1] - east[y][x] + north[y + 1][x] - north[y][x]);
    }
}

int main(int argc, char **argv)
{
    int steps = (argc > 1 ? atoi(argv[1]) : 100) * 5;

    for (int y = 0; y < NY; y++)
        for (int x = 0; x < NX; x++) {
            depth[y][x] = 1 + 2.0 * x / NX;
            level[y][x] = 900.0 / (900 + (x - 300) * (x - 300) + (y - 500) * (y - 500));
        }
    simulate(steps);
    print_rows("level", NY, NX, level[0]);
    return 0;
}
