/* Cubesat ground station: receives soft-bit packets, Viterbi-decodes them (K=7, r=1/2) and checks their CRC.
 * Parallelism: packets decode independently; only reception and the in-order statistics are sequential. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct link { uint64_t rng; unsigned seq, remaining; };
struct packet { unsigned seq; size_t len, nbits; uint8_t soft[]; };

static uint8_t symbols[128];

static uint32_t rnd(struct link *l)
{
	l->rng ^= l->rng << 13;
	l->rng ^= l->rng >> 7;
	l->rng ^= l->rng << 17;
	return (uint32_t)(l->rng >> 32);
}

static unsigned
parity(unsigned v)
{
	v ^= v >> 4;
	v ^= v >> 2;
	return (v ^ v >> 1) & 1;
}

static uint16_t
crc16(const uint8_t *d, size_t n)
{
	uint16_t c = 0xffff;
	for (size_t i = 0; i < n; i++) {
		c ^= d[i] << 8;
		for (int b = 0; b < 8; b++)
			c = (uint16_t)(c & 0x8000 ? c << 1 ^ 0x1021 : c << 1);
	}
	return c;
}

static struct packet *
link_recv(struct link *l)
{
	uint8_t msg[257] = { 0 };
	unsigned sr = 0;

	if (l->remaining == 0)
		return NULL;
	l->remaining--;
	size_t len = 64 + rnd(l) % 192, nbits = len * 8 + 6;
	for (size_t i = 0; i < len - 2; i++)
		msg[i] = (uint8_t)rnd(l);
	uint16_t c = crc16(msg, len - 2);
	msg[len - 2] = c >> 8;
	msg[len - 1] = c & 0xff;

	struct packet *p = malloc(sizeof(*p) + 2 * nbits);
	if (p == NULL)
		exit(2);
	p->seq = l->seq++;
	p->len = len;
	p->nbits = nbits;
	for (size_t i = 0; i < nbits; i++) {
		sr = (sr << 1 | (msg[i / 8] >> (7 - i % 8) & 1)) & 127;
		for (int k = 0; k < 2; k++) {
			uint32_t r = rnd(l);
			p->soft[2 * i + k] = (symbols[sr] >> k & 1) * 96 + (r & 0xffff) % 79 + (r >> 16) % 80;
		}
	}
	return p;
}

static uint8_t *
viterbi(const struct packet *p)
{
	uint64_t *path = malloc(p->nbits * sizeof(*path));
	uint8_t *out = calloc(p->len + 1, 1);
	uint32_t cost[64], next[64];

	if (path == NULL || out == NULL)
		exit(2);
	for (int s = 0; s < 64; s++)
		cost[s] = s ? 100000 : 0;
	for (size_t i = 0; i < p->nbits; i++) {
		uint32_t a = p->soft[2 * i], b = p->soft[2 * i + 1];
		uint32_t bm[4] = { a + b, 253 - a + b, 253 + a - b, 506 - a - b };
		uint64_t d = 0;
		for (int s = 0; s < 64; s++) {
			uint32_t m0 = cost[s >> 1] + bm[symbols[s]];
			uint32_t m1 = cost[s >> 1 | 32] + bm[symbols[s | 64]];
			next[s] = m1 < m0 ? m1 : m0;
			d |= (uint64_t)(m1 < m0) << s;
		}
		path[i] = d;
		memcpy(cost, next, sizeof(cost));
	}
	for (size_t i = p->nbits, s = 0; i-- > 0;) {
		out[i / 8] |= (s & 1) << (7 - i % 8);
		s = s >> 1 | (path[i] >> s & 1) << 5;
	}
	free(path);
	return out;
}

int
main(int argc, char **argv)
{
	struct link l = { 0x9e3779b97f4a7c15u, 0, 22u * (argc > 1 ? atoi(argv[1]) : 100) };
	struct packet *p;
	unsigned good = 0, bad = 0, digest = 0;

	for (unsigned s = 0; s < 128; s++)
		symbols[s] = parity(s & 0x4f) | parity(s & 0x6d) << 1;
	while ((p = link_recv(&l)) != NULL) {
		uint8_t *data = viterbi(p);
		if (crc16(data, p->len) != 0) {
			printf("drop seq %u\n", p->seq);
			bad++;
		} else {
			for (size_t i = 0; i < p->len - 2; i++)
				digest = digest * 131 + data[i];
			good++;
		}
		free(data);
		free(p);
	}
	printf("good %u bad %u digest %08x\n", good, bad, digest);
	return 0;
}
