/* Gaussian elimination without pivoting of a diagonally dominant matrix, stored as one block.
 * Parallelism: the rows below a pivot are independent; successive pivots can also overlap as a wavefront. */
#include "checksum.h"
#include <math.h>
#include <stdlib.h>

static void eliminate(int n, double *m)
{
    for (int pivot = 0; pivot < n - 1; pivot++)
        for (int row = pivot + 1; row < n; row++) {
            double ratio = m[row * n + pivot] / m[pivot * n + pivot];
            m[row * n + pivot] = ratio;
            for (int column = pivot + 1; column < n; column++)
                m[row * n + column] -= ratio * m[pivot * n + column];
        }
}

int main(int argc, char **argv)
{
    int n = 1800 * cbrt((argc > 1 ? atoi(argv[1]) : 100) / 100.0) + 1;
    double *m = malloc((size_t)n * n * sizeof *m);

    if (!m)
        return 1;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            m[i * n + j] = i == j ? n : (i * 37 + j * 101) % 199 / 199.0 - 0.5;
    eliminate(n, m);
    print_rows("lu", n, n, m);
    free(m);
    return 0;
}
