/* Factors the covariance matrix of a Gaussian process in place, row by row, on a variable-length array.
 * Parallelism: no loop is parallel as written; each row can follow the row above it as a wavefront. */
#include "checksum.h"
#include <math.h>
#include <stdlib.h>

static void factor(int n, double m[n][n])
{
    for (int row = 0; row < n; row++)
        for (int column = 0; column <= row; column++) {
            double rest = m[row][column];
            for (int k = 0; k < column; k++)
                rest -= m[row][k] * m[column][k];
            m[row][column] = column == row ? sqrt(rest) : rest / m[column][column];
        }
}

int main(int argc, char **argv)
{
    int n = 1700 * cbrt((argc > 1 ? atoi(argv[1]) : 100) / 100.0) + 1;
    double (*m)[n] = malloc(n * sizeof *m);

    if (!m)
        return 1;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            m[i][j] = 1 / (1 + 0.01 * (i - j) * (i - j)) + (i == j ? 0.5 : 0);
    factor(n, m);
    print_rows("factor", n, n, m[0]);
    free(m);
    return 0;
}
