/* Local contrast of a photograph: 3x3 binomial, 5x5 box mean, 3x3 Laplacian, 3x3 range, with clamped borders.
 * The size is known only at run time, and the frames between the kernels are allocated for each call.
 * Parallelism: the kernels form a pipeline over rows. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static inline int clamp(int v, int low, int high)
{
    return v < low ? low : v > high ? high : v;
}

static void binomial(int w, int h, const uint8_t *in, float *out)
{
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) {
            int sum = 0;
            for (int dy = -1; dy <= 1; dy++)
                for (int dx = -1; dx <= 1; dx++)
                    sum += (2 - abs(dy)) * (2 - abs(dx)) *
                           in[clamp(y + dy, 0, h - 1) * w + clamp(x + dx, 0, w - 1)];
            out[y * w + x] = sum / 16.0f;
        }
}

static void box_mean(int w, int h, const float *in, float *out)
{
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) {
            float sum = 0;
            for (int dy = -2; dy <= 2; dy++)
                for (int dx = -2; dx <= 2; dx++)
                    sum += in[clamp(y + dy, 0, h - 1) * w + clamp(x + dx, 0, w - 1)];
            out[y * w + x] = sum / 25;
        }
}

static void laplacian(int w, int h, const float *in, float *out)
{
    for (int y = 0; y < h; y++) {
        int up = y > 0 ? y - 1 : 0, down = y < h - 1 ? y + 1 : h - 1;
        for (int x = 0; x < w; x++) {
            int left = x > 0 ? x - 1 : 0, right = x < w - 1 ? x + 1 : w - 1;
            out[y * w + x] = in[up * w + x] + in[down * w + x] + in[y * w + left] +
                             in[y * w + right] - 4 * in[y * w + x];
        }
    }
}

static void local_range(int w, int h, const float *in, uint8_t *out)
{
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) {
            float low = 1e9f, high = -1e9f;
            for (int dy = -1; dy <= 1; dy++)
                for (int dx = -1; dx <= 1; dx++) {
                    float v = in[clamp(y + dy, 0, h - 1) * w + clamp(x + dx, 0, w - 1)];
                    low = v < low ? v : low;
                    high = v > high ? v : high;
                }
            out[y * w + x] = clamp((int)(8 * (high - low)), 0, 255);
        }
}

static int contrast(int w, int h, const uint8_t *in, uint8_t *out)
{
    size_t bytes = (size_t)w * h * sizeof(float);
    float *soft = malloc(bytes), *mean = malloc(bytes), *curve = malloc(bytes);
    int ok = soft && mean && curve;

    if (ok) {
        binomial(w, h, in, soft);
        box_mean(w, h, soft, mean);
        laplacian(w, h, mean, curve);
        local_range(w, h, curve, out);
    }
    free(soft);
    free(mean);
    free(curve);
    return ok;
}

int main(int argc, char **argv)
{
    int percent = argc > 1 ? atoi(argv[1]) : 100;
    int w = argc > 2 ? atoi(argv[2]) : 4000, h = 20 + 60 * percent;
    uint8_t *photo = malloc((size_t)w * h), *map = malloc((size_t)w * h);

    if (!photo || !map)
        return 1;
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++)
            photo[y * w + x] = (x >> 4 ^ y >> 5) * 23 + ((unsigned)x * y >> 7 & 15);
    if (!contrast(w, h, photo, map))
        return 1;
    for (int y = 0; y < h; y++) {
        uint32_t sum = 0;
        for (int x = 0; x < w; x++)
            sum += map[y * w + x] * (uint32_t)(x + 1);
        printf("row %d sum %08x\n", y, sum);
    }
    free(photo);
    free(map);
    return 0;
}
