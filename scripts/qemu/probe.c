/* Linked into each program of scripts/bench_firmware.py. */
#include "../../boards/kpn_board.h"
#include <stdio.h>
#include <stdlib.h>

#ifdef RECORDS_TIMES
static void put(const char *text) { fputs(text, stdout); }

__attribute__((destructor)) static void print_times(void) { kpn_board_print_times(put); }
#else
/* A core that slept would fall out of step. */
void __wrap_kpn_board_wait(void) {}
#endif

/* The drivers of a program whose devices are in another file. It never has to wait for them. */
static unsigned seed = 1, sum, samples;

int adc_read(void) { return (int)((seed = seed * 1664525u + 1013904223u) >> 20) - 2048; }

void finish(void) { printf("sum %08x\n", sum); }

void dac_write(int value) {
  sum = sum * 31 + value;
  if (++samples == N) {
    finish();
    exit(0);
  }
}
