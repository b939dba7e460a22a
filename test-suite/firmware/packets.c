// Packets pass through arrays in single-assignment form, until one of them says that it is the last.
#include "device.h"

struct packet {
  int is_last;
  uint16_t words[48];
};

static struct packet received[3000];
static uint32_t decoded[3000][48];

int main(void) {
  int count = 0;
  do { // RUNS
    for (int k = 0; k < 48; k++)
      received[count].words[k] = next_sample();
    received[count].is_last = count > 1200 && received[count].words[0] % 64 == 0;
    for (int k = 0; k < 48; k++)
      decoded[count][k] = churn(received[count].words[47 - k], 40);
    for (int k = 0; k < 48; k++)
      put_sample(decoded[count][k * 5 % 48]);
  } while (!received[count++].is_last);
  return report();
}
