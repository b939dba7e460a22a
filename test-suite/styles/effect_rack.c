/** A guitar rack: a plucked string through a phaser, an overdrive, a cabinet and an echo.
 *  Style: plug-ins. A table of stage function pointers, each with its own void * state. */
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

enum { kBlockSize = 256, kStringLength = 218, kPhaserPoles = 8, kCabinetTaps = 48, kEchoLength = 9000 };

typedef void (*ProcessFn)(void* state, float* samples, size_t count);

typedef struct Effect {
    const char* name;
    ProcessFn process;
    void* state;
} Effect;

typedef struct { float wire[kStringLength]; uint32_t seed, age; } String;
typedef struct { float memory[kPhaserPoles], sweep; } Phaser;
typedef struct { float drive; } Overdrive;
typedef struct { float response[kCabinetTaps], recent[64]; unsigned head; } Cabinet;
typedef struct { float tape[kEchoLength], feedback; size_t head; } Echo;

static void StringProcess(void* state, float* samples, size_t count)
{
    String* self = state;
    for (size_t i = 0; i < count; ++i, ++self->age) {
        float* here = &self->wire[self->age % kStringLength];
        if (self->age % 24000 < kStringLength) {
            self->seed = self->seed * 22695477u + 1u;
            *here = (float)(self->seed >> 16) / 65536.0f - 0.5f;
        }
        samples[i] = *here;
        *here = 0.498f * (*here + self->wire[(self->age + 1) % kStringLength]);
    }
}

static void PhaserProcess(void* state, float* samples, size_t count)
{
    Phaser* self = state;
    for (size_t i = 0; i < count; ++i) {
        self->sweep = self->sweep < 6.2831f ? self->sweep + 0.0001f : 0.0f;
        const float k = 0.6f + 0.3f * sinf(self->sweep);
        float wet = samples[i];
        for (int pole = 0; pole < kPhaserPoles; ++pole) {
            const float out = self->memory[pole] - k * wet;
            self->memory[pole] = wet + k * out;
            wet = out;
        }
        samples[i] = 0.5f * (samples[i] + wet);
    }
}

static void OverdriveProcess(void* state, float* samples, size_t count)
{
    const Overdrive* self = state;
    for (size_t i = 0; i < count; ++i)
        samples[i] = tanhf(self->drive * samples[i]);
}

static void CabinetProcess(void* state, float* samples, size_t count)
{
    Cabinet* self = state;
    for (size_t i = 0; i < count; ++i) {
        float sum = 0.0f;
        self->recent[++self->head % COUNT_OF(self->recent)] = samples[i];
        for (unsigned tap = 0; tap < kCabinetTaps; ++tap)
            sum += self->response[tap] * self->recent[(self->head - tap) % COUNT_OF(self->recent)];
        samples[i] = sum;
    }
}

static void EchoProcess(void* state, float* samples, size_t count)
{
    Echo* self = state;
    for (size_t i = 0; i < count; ++i) {
        samples[i] += self->feedback * self->tape[self->head];
        self->tape[self->head] = samples[i];
        self->head = (self->head + 1) % kEchoLength;
    }
}

static String gString = { .seed = 5 };
static Phaser gPhaser;
static Overdrive gOverdrive = { .drive = 9.0f };
static Cabinet gCabinet;
static Echo gEcho = { .feedback = 0.35f };

static const Effect kRack[] = {
    { "string", StringProcess, &gString },
    { "phaser", PhaserProcess, &gPhaser },
    { "overdrive", OverdriveProcess, &gOverdrive },
    { "cabinet", CabinetProcess, &gCabinet },
    { "echo", EchoProcess, &gEcho },
};

int main(int argc, char** argv)
{
    const int blockCount = 150 * (argc > 1 ? atoi(argv[1]) : 100);
    float samples[kBlockSize];

    for (int tap = 0; tap < kCabinetTaps; ++tap)
        gCabinet.response[tap] = 0.2f * expf(-0.1f * tap) * cosf(0.3f * tap);
    for (size_t slot = 0; slot < COUNT_OF(kRack); ++slot)
        printf("slot %zu: %s\n", slot, kRack[slot].name);

    for (int block = 0; block < blockCount; ++block) {
        for (size_t slot = 0; slot < COUNT_OF(kRack); ++slot)
            kRack[slot].process(kRack[slot].state, samples, kBlockSize);

        float energy = 0.0f;
        for (size_t i = 0; i < kBlockSize; ++i)
            energy += samples[i] * samples[i];
        printf("%d %.9g\n", block, energy);
    }
    return 0;
}
