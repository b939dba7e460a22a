/* Guitar multi-effects unit: plucked string into compressor, overdrive, phaser, cabinet and echo.
 * Parallelism: every effect owns its state, so the chain can be cut in the middle and pipelined by block. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define BLOCK 256
#define COUNT(a) (sizeof(a) / sizeof((a)[0]))

typedef void (*ProcessFn)(void *state, float *buf, int n);
typedef struct { const char *name; ProcessFn process; void *state; int bypass; } Effect;

typedef struct { float line[218]; int pos, age; uint32_t seed; } String;
typedef struct { float env, threshold, slope; } Comp;
typedef struct { float gain, last, tone; } Drive;
typedef struct { float lfo, z[8], fb; } Phaser;
typedef struct { float ir[96], hist[192]; int pos; } Cab;
typedef struct { float tape[14400], mix; int pos; } Echo;

static void stringRun(void *state, float *buf, int n) {
  String *s = state;
  for (int i = 0; i < n; i++) {
    int next = (s->pos + 1) % 218;
    if (s->age < 218) {
      s->seed = s->seed * 1103515245u + 12345u;
      s->line[s->pos] = (s->seed >> 16) / 32768.0f - 1;
    }
    buf[i] = s->line[s->pos] = 0.498f * (s->line[s->pos] + s->line[next]);
    s->pos = next;
    s->age = (s->age + 1) % 24000;
  }
}

static void compRun(void *state, float *buf, int n) {
  Comp *c = state;
  for (int i = 0; i < n; i++) {
    float a = fabsf(buf[i]);
    c->env += (a > c->env ? 0.05f : 0.0005f) * (a - c->env);
    if (c->env > c->threshold) buf[i] *= powf(c->env / c->threshold, c->slope);
  }
}

static void driveRun(void *state, float *buf, int n) {
  Drive *d = state;
  for (int i = 0; i < n; i++) {
    for (int k = 1; k <= 4; k++) /* 4x oversampled */
      d->tone += 0.15f * (tanhf(d->gain * (d->last + (buf[i] - d->last) * k / 4)) - d->tone);
    d->last = buf[i];
    buf[i] = d->tone;
  }
}

static void phaserRun(void *state, float *buf, int n) {
  Phaser *p = state;
  for (int i = 0; i < n; i++) {
    float g = 0.6f + 0.3f * sinf(p->lfo), x = buf[i] + 0.4f * p->fb;
    if ((p->lfo += 0.0001f) > 6.2831853f) p->lfo = 0;
    for (int k = 0; k < 8; k++) {
      float y = p->z[k] - g * x;
      p->z[k] = x + g * y;
      x = y;
    }
    p->fb = x;
    buf[i] = 0.5f * (buf[i] + x);
  }
}

static void cabRun(void *state, float *buf, int n) {
  Cab *c = state;
  for (int i = 0; i < n; i++) {
    float y = 0;
    c->pos = c->pos ? c->pos - 1 : 95;
    c->hist[c->pos] = c->hist[c->pos + 96] = buf[i];
    for (int k = 0; k < 96; k++) y += c->ir[k] * c->hist[c->pos + k];
    buf[i] = y;
  }
}

static void echoRun(void *state, float *buf, int n) {
  Echo *e = state;
  for (int i = 0; i < n; i++) {
    e->tape[e->pos] = buf[i] += e->mix * e->tape[e->pos];
    if (++e->pos == (int)COUNT(e->tape)) e->pos = 0;
  }
}

static String string = { .seed = 5 };
static Comp comp = { .threshold = 0.02f, .slope = -0.6f };
static Drive drive = { .gain = 25 };
static Phaser phaser;
static Cab cab;
static Echo echo = { .mix = 0.35f };

static Effect chain[] = {
  { "string", stringRun, &string, 0 }, { "comp", compRun, &comp, 0 },
  { "drive", driveRun, &drive, 0 },    { "phaser", phaserRun, &phaser, 0 },
  { "cab", cabRun, &cab, 0 },          { "echo", echoRun, &echo, 0 },
};

int main(int argc, char **argv) {
  int blocks = 88 * (argc > 1 ? atoi(argv[1]) : 100);
  float buf[BLOCK];
  uint32_t sum = 0;
  for (int k = 0; k < 96; k++) cab.ir[k] = 0.12f * expf(-k / 18.0f) * cosf(k * 0.21f);
  for (int b = 0; b < blocks; b++) {
    for (size_t e = 0; e < COUNT(chain); e++)
      if (!chain[e].bypass) chain[e].process(chain[e].state, buf, BLOCK);
    for (int i = 0; i < BLOCK; i++) sum = sum * 31 + (uint32_t)lrintf(buf[i] * 16384);
  }
  for (size_t e = 0; e < COUNT(chain); e++) printf("%s ", chain[e].name);
  printf("-> %08x\n", (unsigned)sum);
  return 0;
}
