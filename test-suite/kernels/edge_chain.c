/* Edge map of a 4096x4096 scan: 5x5 Gaussian, 3x3 unsharp mask, 3x3 Sobel, 5x5 dilation.
 * Parallelism: the kernels form a pipeline over rows, and the frames between them are dead afterwards. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define W 4096
#define H 4096

static uint8_t scan[H][W], edges[H][W];
static float smooth[H][W], sharp[H][W], slope[H][W];

static void gaussian(void)
{
    static const float tap[5] = {1, 4, 6, 4, 1};

    for (int y = 2; y < H - 2; y++)
        for (int x = 2; x < W - 2; x++) {
            float sum = 0;
            for (int dy = -2; dy <= 2; dy++)
                for (int dx = -2; dx <= 2; dx++)
                    sum += tap[dy + 2] * tap[dx + 2] * scan[y + dy][x + dx];
            smooth[y][x] = sum / 256;
        }
}

static void unsharp(void)
{
    for (int y = 3; y < H - 3; y++)
        for (int x = 3; x < W - 3; x++) {
            float around = 0;
            for (int dy = -1; dy <= 1; dy++)
                for (int dx = -1; dx <= 1; dx++)
                    around += smooth[y + dy][x + dx];
            sharp[y][x] = 2.5f * smooth[y][x] - around / 6;
        }
}

static void sobel(void)
{
    for (int y = 4; y < H - 4; y++)
        for (int x = 4; x < W - 4; x++) {
            float gx = sharp[y - 1][x + 1] + 2 * sharp[y][x + 1] + sharp[y + 1][x + 1] -
                       sharp[y - 1][x - 1] - 2 * sharp[y][x - 1] - sharp[y + 1][x - 1];
            float gy = sharp[y + 1][x - 1] + 2 * sharp[y + 1][x] + sharp[y + 1][x + 1] -
                       sharp[y - 1][x - 1] - 2 * sharp[y - 1][x] - sharp[y - 1][x + 1];
            slope[y][x] = fabsf(gx) + fabsf(gy);
        }
}

static void dilate(void)
{
    for (int y = 6; y < H - 6; y++)
        for (int x = 6; x < W - 6; x++) {
            float peak = 0;
            for (int dy = -2; dy <= 2; dy++)
                for (int dx = -2; dx <= 2; dx++)
                    if (slope[y + dy][x + dx] > peak)
                        peak = slope[y + dy][x + dx];
            edges[y][x] = peak > 255 ? 255 : (uint8_t)peak;
        }
}

static void find_edges(void)
{
    gaussian();
    unsharp();
    sobel();
    dilate();
}

/* Draws one more set of grey boxes on the scan. */
static void draw_boxes(void)
{
    for (int box = 0; box < 40; box++) {
        int top = rand() % (H - 300), left = rand() % (W - 300), grey = rand() % 64;
        for (int y = top; y < top + 300; y++)
            for (int x = left; x < left + 300; x++)
                scan[y][x] += grey + (x * y >> 5 & 7);
    }
}

int main(int argc, char **argv)
{
    int passes = ((argc > 1 ? atoi(argv[1]) : 100) * 6 + 99) / 100;

    for (int pass = 0; pass < passes; pass++) {
        draw_boxes();
        find_edges();
        printf("pass %d:", pass);
        for (int top = 0; top < H; top += H / 8) {
            uint32_t sum = 0;
            for (int y = top; y < top + H / 8; y++)
                for (int x = 0; x < W; x++)
                    sum += edges[y][x] * (uint32_t)(x ^ y);
            printf(" %08x", sum);
        }
        printf("\n");
    }
    return 0;
}
