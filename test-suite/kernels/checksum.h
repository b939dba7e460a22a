/* Prints a hash of the bits of each row of a matrix. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

static void print_rows(const char *name, int rows, int columns, const double *matrix)
{
    for (int i = 0; i < rows; i++) {
        uint64_t hash = 0, bits;
        for (int j = 0; j < columns; j++) {
            memcpy(&bits, &matrix[(size_t)i * columns + j], sizeof bits);
            hash = hash * 1099511628211u + bits;
        }
        printf("%s row %d hash %016llx\n", name, i, (unsigned long long)hash);
    }
}
