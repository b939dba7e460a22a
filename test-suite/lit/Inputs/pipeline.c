// A serial filter that feeds a replicable, vectorisable stage.
#ifndef NAME
#define NAME render
#endif

static float level;

void NAME(const float *in, float *out, int n) {
  for (int i = 0; i < n; i++) {
    float x = in[i];
    for (int k = 0; k < 100; k++)
      level = level * 0.5f + x;
    float gain = level;
    for (int j = 0; j < 1024; j++)
      out[i * 1024L + j] = gain * j / (gain + j);
  }
}
