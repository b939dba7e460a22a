/* Aligns mutated copies of a gene with the original: the whole table of edit distances, then a walk back through it.
 * Parallelism: no loop is parallel as written; bands of rows form a wavefront. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define LENGTH 6000

static char gene[LENGTH], copy[LENGTH];
static int cost[LENGTH + 1][LENGTH + 1];

static int min(int a, int b)
{
    return a < b ? a : b;
}

static void fill_table(int n, int m)
{
    for (int j = 0; j <= m; j++)
        cost[0][j] = j;
    for (int i = 1; i <= n; i++) {
        cost[i][0] = i;
        for (int j = 1; j <= m; j++) {
            int change = cost[i - 1][j - 1] + (gene[i - 1] != copy[j - 1]);
            cost[i][j] = min(change, min(cost[i - 1][j], cost[i][j - 1]) + 1);
        }
    }
}

static uint32_t hash_of_path(int i, int j)
{
    uint32_t hash = 0;

    while (i > 0 && j > 0) {
        hash = hash * 31 + cost[i][j] + j;
        if (cost[i][j] == cost[i - 1][j] + 1)
            i--;
        else if (cost[i][j] == cost[i][j - 1] + 1)
            j--;
        else
            i--, j--;
    }
    return hash;
}

int main(int argc, char **argv)
{
    int generations = ((argc > 1 ? atoi(argv[1]) : 100) * 16 + 99) / 100;

    for (int i = 0; i < LENGTH; i++)
        gene[i] = "ACGT"[rand() % 4];
    for (int generation = 0; generation < generations; generation++) {
        int length = 0;
        for (int i = 0; i < LENGTH; i++)
            if (rand() % 50)
                copy[length++] = rand() % 20 ? gene[i] : "ACGT"[rand() % 4];
        fill_table(LENGTH, length);
        uint32_t hash = hash_of_path(LENGTH, length);
        printf("copy %d distance %d path %08x\n", generation, cost[LENGTH][length], hash);
        srand(hash);
    }
    return 0;
}
