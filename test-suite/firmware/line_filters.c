// Frames go through two filters side by side, one of which sorts, and then through their difference.
// The last filter reads a border that nothing writes.
#include "device.h"

enum { ROWS = 150, COLUMNS = 200 };

static uint16_t raw[ROWS][COLUMNS], smooth[ROWS][COLUMNS], ranked[ROWS][COLUMNS];
static int detail[ROWS][COLUMNS];

int main(void) {
  for (int frame = 0; frame < 3; frame++) {
    for (int y = 0; y < ROWS; y++) // RUNS
      for (int x = 0; x < COLUMNS; x++)
        raw[y][x] = next_sample();
    for (int y = 2; y < ROWS - 2; y++)
      for (int x = 0; x < COLUMNS; x++)
        smooth[y][x] = (raw[y - 2][x] + 2 * raw[y][x] + raw[y + 2][x]) / 4;
    for (int y = 2; y < ROWS - 2; y++)
      for (int x = 0; x < COLUMNS; x++) {
        uint16_t sorted[5];
        for (int k = 0; k < 5; k++) {
          int place = k;
          for (; place > 0 && sorted[place - 1] > raw[y + k - 2][x]; place--)
            sorted[place] = sorted[place - 1];
          sorted[place] = raw[y + k - 2][x];
        }
        ranked[y][x] = sorted[2];
      }
    for (int y = 2; y < ROWS - 2; y++)
      for (int x = 0; x < COLUMNS; x++)
        detail[y][x] = smooth[y][x] - ranked[y][x];
    for (int y = 2; y < ROWS - 1; y++)
      for (int x = 0; x < COLUMNS; x++)
        put_sample(detail[y][x] + detail[y - 1][x]);
  }
  return report();
}
