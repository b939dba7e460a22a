/* Bearing monitor: reads accelerometer frames from a capture file, removes the predictable part
 * with an LMS filter, measures the fault frequencies in what is left and logs one record a frame.
 * Style: one context on the heap, passed by pointer; checked I/O; asserts. */
#include <assert.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FRAME_LEN 512
#define LMS_ORDER 32
#define NUM_TONES 16

typedef struct {
    uint32_t sequence;
    uint32_t worst_tone;
    float    worst_level;
} vm_record_t;

typedef struct vm_ctx {
    FILE    *in;
    FILE    *out;
    float    step;
    float    weights[LMS_ORDER];
    float    history[LMS_ORDER + FRAME_LEN];
    float    residual[FRAME_LEN];
    float    tone_coeff[NUM_TONES];
    float    tone_level[NUM_TONES];
    int16_t  raw[FRAME_LEN];
    uint32_t frames_done;
} vm_ctx_t;

static vm_ctx_t *vm_create(FILE *in, FILE *out)
{
    vm_ctx_t *ctx = calloc(1, sizeof(*ctx));
    if (ctx == NULL) {
        return NULL;
    }
    ctx->in = in;
    ctx->out = out;
    ctx->step = 0.002f;
    for (int t = 0; t < NUM_TONES; t++) {
        ctx->tone_coeff[t] = 2.0f * cosf(0.11f * (float)(t + 1));
    }
    return ctx;
}

static void vm_whiten(vm_ctx_t *ctx, size_t count)
{
    assert(ctx != NULL);
    assert(count <= FRAME_LEN);

    for (size_t i = 0; i < count; i++) {
        const float sample = (float)ctx->raw[i] / 32768.0f;
        float predicted = 0.0f;

        for (size_t k = 0; k < LMS_ORDER; k++) {
            predicted += ctx->weights[k] * ctx->history[i + k];
        }
        ctx->residual[i] = sample - predicted;
        for (size_t k = 0; k < LMS_ORDER; k++) {
            ctx->weights[k] += ctx->step * ctx->residual[i] * ctx->history[i + k];
        }
        ctx->history[LMS_ORDER + i] = sample;
    }
    memmove(ctx->history, &ctx->history[count], LMS_ORDER * sizeof(float));
}

static void vm_measure(vm_ctx_t *ctx, size_t count, vm_record_t *record)
{
    assert(count > 0);

    record->worst_tone = 0;
    record->worst_level = 0.0f;
    for (uint32_t t = 0; t < NUM_TONES; t++) {
        float s1 = 0.0f;
        float s2 = 0.0f;

        for (size_t i = 0; i < count; i++) {
            const float s0 = ctx->residual[i] + ctx->tone_coeff[t] * s1 - s2;
            s2 = s1;
            s1 = s0;
        }
        const float power = (s1 * s1 + s2 * s2 - ctx->tone_coeff[t] * s1 * s2) / (float)count;
        ctx->tone_level[t] += 0.1f * (power - ctx->tone_level[t]);
        assert(isfinite(ctx->tone_level[t]));
        if (ctx->tone_level[t] > record->worst_level) {
            record->worst_level = ctx->tone_level[t];
            record->worst_tone = t;
        }
    }
}

int vm_run(vm_ctx_t *ctx)
{
    for (;;) {
        vm_record_t record;
        const size_t count = fread(ctx->raw, sizeof(ctx->raw[0]), FRAME_LEN, ctx->in);

        if (count == 0) {
            return ferror(ctx->in) ? -1 : 0;
        }
        vm_whiten(ctx, count);
        vm_measure(ctx, count, &record);
        record.sequence = ctx->frames_done++;
        if (fwrite(&record, sizeof(record), 1, ctx->out) != 1) {
            perror("vm_run: write");
            return -1;
        }
    }
}

static FILE *make_capture(long frames)
{
    enum { TURN = 7919 };
    static int16_t turn[TURN];
    uint32_t noise = 12345u;
    FILE *file = tmpfile();

    if (file == NULL) {
        return NULL;
    }
    for (int i = 0; i < TURN; i++) {
        noise = noise * 1103515245u + 12345u;
        turn[i] = (int16_t)(9000.0 * sin(0.07 * i) + 2500.0 * sin(0.55 * i) + (noise >> 20) - 2048.0);
    }
    for (long written = 0; written < frames * FRAME_LEN; written += TURN) {
        if (fwrite(turn, sizeof(turn), 1, file) != 1) {
            fclose(file);
            return NULL;
        }
    }
    rewind(file);
    return file;
}

int main(int argc, char *argv[])
{
    const long percent = (argc > 1) ? strtol(argv[1], NULL, 10) : 100;
    FILE *capture = make_capture(percent * 55);
    vm_ctx_t *ctx = (capture != NULL) ? vm_create(capture, stdout) : NULL;

    if (ctx == NULL) {
        perror("vibration_monitor");
        return EXIT_FAILURE;
    }
    const int status = vm_run(ctx);
    fprintf(stderr, "%lu frames\n", (unsigned long)ctx->frames_done);
    free(ctx);
    fclose(capture);
    return (status == 0) ? EXIT_SUCCESS : EXIT_FAILURE;
}
