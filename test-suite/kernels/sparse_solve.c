/* Forward substitution with a sparse block-triangular matrix. Which earlier rows a row needs is
 * known only from the data. */
#include "checksum.h"
#include <stdlib.h>

enum { ROWS = 60000, PER_ROW = 3, SIDE = 16, KINDS = 32 };

struct row {
    double value[SIDE];
};

static double blocks[KINDS][SIDE][SIDE];
static int column[ROWS][PER_ROW];
static struct row x[ROWS];

static void solve(double load)
{
    for (int row = 1; row < ROWS; row++) {
        struct row sum;
        for (int i = 0; i < SIDE; i++)
            sum.value[i] = load + (row + i) % 5;
        for (int k = 0; k < PER_ROW; k++) {
            struct row known = x[column[row][k]];
            for (int i = 0; i < SIDE; i++)
                for (int j = 0; j < SIDE; j++)
                    sum.value[i] -= blocks[(row + k) % KINDS][i][j] * known.value[j];
        }
        x[row] = sum;
    }
}

int main(int argc, char **argv)
{
    int loads = (argc > 1 ? atoi(argv[1]) : 100) / 3 + 1;

    for (int kind = 0; kind < KINDS; kind++)
        for (int i = 0; i < SIDE; i++)
            for (int j = 0; j < SIDE; j++)
                blocks[kind][i][j] = (kind * 7 + i * 37 + j * 101) % 199 / 9950.0 - 0.01;
    for (int row = 1; row < ROWS; row++)
        for (int k = 0; k < PER_ROW; k++)
            column[row][k] = rand() % row;
    for (int load = 0; load < loads; load++) {
        solve(load);
        print_rows("x", 1, 100 * SIDE, x[ROWS - 100].value);
    }
    return 0;
}
