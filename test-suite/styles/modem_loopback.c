/*
 * Baseband modem loop-back: scramble, shape the pulses, pass them through a model of the line,
 * filter, slice and count the ones.
 * Style: firmware. Non-static global buffers processed in place, and pointer walking.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define NSYM	128
#define OVER	8
#define NSAMP	(NSYM * OVER)
#define NTAP	49

short	buf[NSAMP];
short	pulse[NTAP];
short	txline[2 * NTAP], rxline[2 * NTAP];
int	txpos, rxpos;
unsigned scrambler = 0x1d872b, hiss = 1;
int	echo1, echo2, level = 4000;
unsigned short crc = 0xffff;
long	ones;

void
mkpulse(void)
{
	short *p = pulse;
	int i;

	for (i = -NTAP / 2; i <= NTAP / 2; i++)
		*p++ = 3600 * exp(-i * i / 24.0);
}

void
scramble(void)
{
	short *p, *end = buf + NSAMP;
	int bit, k;

	for (p = buf; p < end;) {
		bit = (scrambler >> 17 ^ scrambler >> 22) & 1;
		scrambler = scrambler << 1 | bit;
		*p++ = bit ? 24000 : -24000;
		for (k = OVER; --k;)
			*p++ = 0;
	}
}

/* The delay line is stored twice, so that the inner loop never wraps. */
void
filter(short *line, int *pos)
{
	short *p = buf, *h, *x;
	long acc;
	int n = NSAMP;

	while (n--) {
		if (--*pos < 0)
			*pos = NTAP - 1;
		x = line + *pos;
		x[0] = x[NTAP] = *p;
		for (acc = 0, h = pulse; h < pulse + NTAP;)
			acc += *h++ * *x++;
		*p++ = acc / 32768;
	}
}

void
channel(void)
{
	short *p;
	int y;

	for (p = buf; p != buf + NSAMP; p++) {
		hiss = hiss * 69069 + 1;
		y = *p + echo1 / 3 - echo2 / 5 + (int)(hiss >> 22) - 512;
		echo2 = echo1;
		*p = echo1 = y;
	}
}

void
slice(void)
{
	short *p;
	int bit;

	for (p = buf; p < buf + NSAMP; p += OVER) {
		level += (abs(*p) - level) / 16;
		bit = *p > 0;
		ones += bit;
		crc = crc << 1 ^ ((crc >> 15 ^ bit) ? 0x1021 : 0);
	}
}

int
main(int argc, char **argv)
{
	int frame, nframe;

	nframe = 70 * (argc > 1 ? atoi(argv[1]) : 100);
	mkpulse();
	for (frame = 0; frame < nframe; frame++) {
		scramble();
		filter(txline, &txpos);
		channel();
		filter(rxline, &rxpos);
		slice();
		if (frame % 16 == 15)
			printf("frame %d crc %04x level %d\n", frame, crc, level);
	}
	printf("%ld ones\n", ones);
	return 0;
}
