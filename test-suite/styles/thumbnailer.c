/*
 * Makes a thumbnail of each frame in a container of raw grey images of varying size.
 * Style: systems code. A malloc per frame, error codes, and goto for cleaning up.
 */
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_SIDE	1024
#define SHRINK		4

struct frame_header {
	uint16_t width;
	uint16_t height;
};

static uint8_t median9(const uint8_t *centre, int stride)
{
	uint8_t v[9];
	int i, j;

	for (i = 0; i < 9; i++) {
		uint8_t pixel = centre[(i / 3 - 1) * stride + i % 3 - 1];

		for (j = i; j > 0 && v[j - 1] > pixel; j--)
			v[j] = v[j - 1];
		v[j] = pixel;
	}
	return v[4];
}

static void despeckle(uint8_t *dst, const uint8_t *src, int w, int h)
{
	int x, y;

	memcpy(dst, src, (size_t)w * h);
	for (y = 1; y < h - 1; y++)
		for (x = 1; x < w - 1; x++)
			dst[y * w + x] = median9(&src[y * w + x], w);
}

static void shrink(uint8_t *dst, const uint8_t *src, int w, int h)
{
	int x, y, i;

	for (y = 0; y + SHRINK <= h; y += SHRINK) {
		for (x = 0; x + SHRINK <= w; x += SHRINK) {
			unsigned int sum = 0;

			for (i = 0; i < SHRINK * SHRINK; i++)
				sum += src[(y + i / SHRINK) * w + x + i % SHRINK];
			*dst++ = sum / (SHRINK * SHRINK);
		}
	}
}

static int convert_frame(const struct frame_header *hdr, FILE *in, FILE *out)
{
	int w = hdr->width, h = hdr->height;
	size_t size = (size_t)w * h;
	size_t thumb_size = (size_t)(w / SHRINK) * (h / SHRINK);
	uint8_t *raw, *clean, *thumb;
	int ret = -ENOMEM;

	if (w < SHRINK || h < SHRINK || w > MAX_SIDE || h > MAX_SIDE)
		return -EINVAL;

	raw = malloc(size);
	if (!raw)
		goto out;
	clean = malloc(size);
	if (!clean)
		goto out_free_raw;
	thumb = malloc(thumb_size);
	if (!thumb)
		goto out_free_clean;

	ret = -EIO;
	if (fread(raw, 1, size, in) != size)
		goto out_free_thumb;

	despeckle(clean, raw, w, h);
	shrink(thumb, clean, w, h);

	if (fprintf(out, "P5 %d %d 255\n", w / SHRINK, h / SHRINK) < 0)
		goto out_free_thumb;
	if (fwrite(thumb, 1, thumb_size, out) != thumb_size)
		goto out_free_thumb;
	ret = 0;

out_free_thumb:
	free(thumb);
out_free_clean:
	free(clean);
out_free_raw:
	free(raw);
out:
	return ret;
}

static int write_container(FILE *file, int frames)
{
	static uint8_t scene[1 << 16];
	uint32_t seed = 99;
	size_t i;
	int n;

	for (i = 0; i < sizeof(scene); i++) {
		seed = seed * 1664525 + 1013904223;
		scene[i] = i % 160 + (seed >> 26);
	}
	for (n = 0; n < frames; n++) {
		struct frame_header hdr = { 96 + n % 5 * 16, 64 + n % 3 * 14 };

		if (fwrite(&hdr, sizeof(hdr), 1, file) != 1 ||
		    fwrite(scene + n * 37 % 40000, hdr.width, hdr.height, file) != hdr.height)
			return -EIO;
	}
	return fseek(file, 0, SEEK_SET) ? -EIO : 0;
}

int main(int argc, char **argv)
{
	struct frame_header hdr;
	FILE *in = tmpfile();
	int ret = -EIO;

	if (!in)
		goto report;
	ret = write_container(in, 4 * (argc > 1 ? atoi(argv[1]) : 100));
	if (ret)
		goto close;

	while (fread(&hdr, sizeof(hdr), 1, in) == 1) {
		ret = convert_frame(&hdr, in, stdout);
		if (ret)
			goto close;
	}

close:
	fclose(in);
report:
	if (ret)
		fprintf(stderr, "thumbnailer: %s\n", strerror(-ret));
	return !!ret;
}
