/* An ADC and a DAC that each move blocks by DMA, through the two halves of a buffer. */
#include <stdint.h>

enum { BLOCK = 32 };

extern int16_t rx[2][BLOCK], tx[2][BLOCK];
/* Counts of blocks. The interrupt handler writes the first of each pair, and the program the second. */
extern volatile unsigned rx_filled, rx_taken, tx_sent, tx_filled;

void codec_start(void);
