/* Holter ECG analyser: adaptive mains cancelling and FIR smoothing feed a FIFO drained by a beat matcher.
 * Parallelism: the front end (FIFO producer) and the template correlator (consumer) form a pipeline. */
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define RING_SIZE   (512U)
#define RING_MASK   (RING_SIZE - 1U)
#define DMA_LEN     (250U)
#define LMS_LEN     (32U)
#define FIR_LEN     (101U)
#define TPL_LEN     (120U)
#define REC_LEN     (20000U)

typedef struct { float Data[RING_SIZE]; uint32_t Head; uint32_t Tail; } Ring_t;

typedef struct
{
    Ring_t   Mains, Clean, Fifo, Window;
    float    Weights[LMS_LEN], Fir[FIR_LEN], Template[TPL_LEN];
    uint32_t Tick, LastBeat, Beats, RrHash;
    float    BestScore;
} Monitor_t;

static Monitor_t g_Monitor;
static float g_Lead[REC_LEN], g_Ref[REC_LEN];

static void Ring_Put(Ring_t *pRing, float value)
{
    pRing->Data[pRing->Head & RING_MASK] = value;
    pRing->Head++;
}

static bool Ring_Get(Ring_t *pRing, float *pValue)
{
    if (pRing->Head == pRing->Tail) { return false; }
    *pValue = pRing->Data[pRing->Tail & RING_MASK];
    pRing->Tail++;
    return true;
}

static float Ring_Past(const Ring_t *pRing, uint32_t age)
{
    return pRing->Data[(pRing->Head - 1U - age) & RING_MASK];
}

static float Qrs(float t)
{
    return (1.0f - t * t / 60.0f) * expf(-fminf(t * t / 120.0f, 30.0f));
}

static void FrontEnd_Sample(Monitor_t *pMon, float lead, float ref)
{
    float err = lead, out = 0.0f;
    uint32_t k;

    Ring_Put(&pMon->Mains, ref);
    for (k = 0U; k < LMS_LEN; k++) { err -= pMon->Weights[k] * Ring_Past(&pMon->Mains, k); }
    for (k = 0U; k < LMS_LEN; k++) { pMon->Weights[k] += 0.0005f * err * Ring_Past(&pMon->Mains, k); }
    Ring_Put(&pMon->Clean, err);
    for (k = 0U; k < FIR_LEN; k++) { out += pMon->Fir[k] * Ring_Past(&pMon->Clean, k); }
    Ring_Put(&pMon->Fifo, out);
}

static void Detector_Task(Monitor_t *pMon)
{
    float sample;

    while (Ring_Get(&pMon->Fifo, &sample))
    {
        float dot = 0.0f, energy = 0.05f;

        Ring_Put(&pMon->Window, sample);
        for (uint32_t k = 0U; k < TPL_LEN; k++)
        {
            float x = Ring_Past(&pMon->Window, k);
            dot += x * pMon->Template[k];
            energy += x * x;
        }
        dot /= sqrtf(energy);
        pMon->Tick++;
        if (dot > pMon->BestScore) { pMon->BestScore = dot; }
        if ((dot > 2.0f) && ((pMon->Tick - pMon->LastBeat) > 200U))
        {
            pMon->RrHash = (pMon->RrHash * 33U) + (pMon->Tick - pMon->LastBeat);
            pMon->LastBeat = pMon->Tick;
            pMon->Beats++;
        }
    }
}

int main(int argc, char *argv[])
{
    uint32_t transfers = 80U * (uint32_t)((argc > 1) ? atoi(argv[1]) : 100);
    uint32_t i, pos = 0U;

    for (i = 0U; i < REC_LEN; i++)
    {
        g_Ref[i] = sinf(0.3141593f * (float)i);
        g_Lead[i] = Qrs((float)(i % 800U) - 400.0f + 40.0f * sinf((float)(i / 800U))) + 0.4f * g_Ref[i];
    }
    for (i = 0U; i < FIR_LEN; i++) { g_Monitor.Fir[i] = 0.1f * Qrs((float)i - 50.0f); }
    for (i = 0U; i < TPL_LEN; i++) { g_Monitor.Template[i] = Qrs((float)i - 60.0f); }

    while (transfers-- > 0U)
    {
        for (i = 0U; i < DMA_LEN; i++) { FrontEnd_Sample(&g_Monitor, g_Lead[pos + i], g_Ref[pos + i]); }
        pos = (pos + DMA_LEN) % REC_LEN;
        Detector_Task(&g_Monitor);
    }
    printf("beats=%u rr=%08X best=%.6f\n", (unsigned)g_Monitor.Beats, (unsigned)g_Monitor.RrHash, g_Monitor.BestScore);
    return 0;
}
