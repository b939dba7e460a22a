/* Thermal camera replay: reads raw 14-bit frames, median-filters them, then enhances detail and applies AGC.
 * Parallelism: read + median and enhance + AGC form a two-stage frame pipeline; rows are also independent. */
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COLS	160
#define ROWS	120
#define NPIX	(COLS * ROWS)
#define CLIP	8
#define MAGIC	0x4c574952u

struct frame_hdr { uint32_t magic, seq; };

static int clampi(int v, int lo, int hi)
{
	return v < lo ? lo : v > hi ? hi : v;
}

static int record_clip(FILE *f, uint16_t *px)
{
	uint32_t s = 77;

	for (int n = 0; n < CLIP; n++) {
		struct frame_hdr h = { MAGIC, n };

		for (int i = 0; i < NPIX; i++) {
			int dx = i % COLS - 40 - 9 * n, dy = i / COLS - 60;

			s = s * 1664525u + 1013904223u;
			px[i] = 6000 + 4 * dy + (dx * dx + dy * dy < 400 ? 1500 : 0) + (s >> 26);
		}
		if (fwrite(&h, sizeof(h), 1, f) != 1 || fwrite(px, 2, NPIX, f) != NPIX)
			return -EIO;
	}
	return 0;
}

static int read_frame(FILE *f, uint16_t *px)
{
	struct frame_hdr h;

	if (fread(&h, sizeof(h), 1, f) != 1)
		return -EIO;
	if (h.magic != MAGIC)
		return -EINVAL;
	return fread(px, 2, NPIX, f) == NPIX ? 0 : -EIO;
}

static void despeckle(uint16_t *dst, const uint16_t *src)
{
	for (int y = 0; y < ROWS; y++)
		for (int x = 0; x < COLS; x++) {
			uint16_t w[9];

			for (int k = 0; k < 9; k++) {
				uint16_t v = src[clampi(y + k / 3 - 1, 0, ROWS - 1) * COLS +
						 clampi(x + k % 3 - 1, 0, COLS - 1)];
				int j;

				for (j = k; j > 0 && w[j - 1] > v; j--)
					w[j] = w[j - 1];
				w[j] = v;
			}
			dst[y * COLS + x] = w[4];
		}
}

static int enhance(uint8_t *dst, const uint16_t *src, float *level)
{
	long total = 0;

	for (int y = 0; y < ROWS; y++)
		for (int x = 0; x < COLS; x++) {
			float c = src[y * COLS + x], num = 0, den = 0;

			for (int v = -3; v <= 3; v++)
				for (int u = -3; u <= 3; u++) {
					float p = src[clampi(y + v, 0, ROWS - 1) * COLS + clampi(x + u, 0, COLS - 1)];
					float k = 1 / (1 + (p - c) * (p - c) * 0.001f);

					num += k * p;
					den += k;
				}
			dst[y * COLS + x] = clampi(128 + (num / den - *level) / 12 + (c - num / den), 0, 255);
			total += (long)c;
		}
	if (!total)
		return -ERANGE;	/* shutter stuck closed */
	*level += 0.1f * ((float)total / NPIX - *level);
	return 0;
}

int main(int argc, char **argv)
{
	int frames = (argc > 1 ? atoi(argv[1]) : 100) * 9 / 10, ret = -ENOMEM;
	uint16_t *raw = malloc(NPIX * 2), *clean = malloc(NPIX * 2);
	uint8_t *video = malloc(NPIX);
	float level = 5000;
	FILE *f;

	if (!raw || !clean || !video)
		goto out_free;
	f = tmpfile();
	if (!f) {
		ret = -EIO;
		goto out_free;
	}
	ret = record_clip(f, raw);
	if (ret)
		goto out_close;

	for (int n = 0; n < frames; n++) {
		if (n % CLIP == 0)
			rewind(f);
		ret = read_frame(f, raw);
		if (ret)
			goto out_close;
		despeckle(clean, raw);
		ret = enhance(video, clean, &level);
		if (ret)
			goto out_close;
		if (fwrite(video, 1, NPIX, stdout) != NPIX) {
			ret = -EIO;
			goto out_close;
		}
	}
out_close:
	fclose(f);
out_free:
	free(video);
	free(clean);
	free(raw);
	if (ret)
		fprintf(stderr, "thermal_cam: %s\n", strerror(-ret));
	return ret ? 1 : 0;
}
