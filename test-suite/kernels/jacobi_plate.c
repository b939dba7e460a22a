/* A plate with a hot edge: damped Jacobi steps from one grid to another and back, on variable-length arrays.
 * Parallelism: each nest is parallel; successive steps can also overlap as a wavefront, and then stay in the cache. */
#include "checksum.h"
#include <stdlib.h>

static void settle(int steps, int rows, int columns, double now[rows][columns], double next[rows][columns])
{
    for (int step = 0; step < steps; step++) {
        for (int y = 1; y < rows - 1; y++)
            for (int x = 1; x < columns - 1; x++)
                next[y][x] = 0.25 * (now[y - 1][x] + now[y][x - 1] + now[y][x + 1] + now[y + 1][x]);
        for (int y = 1; y < rows - 1; y++)
            for (int x = 1; x < columns - 1; x++)
                now[y][x] = 0.2 * now[y][x] + 0.8 * next[y][x];
    }
}

int main(int argc, char **argv)
{
    int steps = (argc > 1 ? atoi(argv[1]) : 100) * 5;
    int rows = argc > 2 ? atoi(argv[2]) : 1200, columns = rows + 100;
    double (*now)[columns] = calloc(rows, sizeof *now), (*next)[columns] = calloc(rows, sizeof *next);

    if (!now || !next)
        return 1;
    for (int y = 0; y < rows; y++)
        for (int x = 0; x < columns; x++)
            now[y][x] = y == 0 ? 400 : 20 + (x * 7 + y * 13) % 31;
    settle(steps, rows, columns, now, next);
    print_rows("plate", rows, columns, now[0]);
    free(now);
    free(next);
    return 0;
}
