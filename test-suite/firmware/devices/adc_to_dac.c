/* The plainest firmware loop: read a register, three filters, write a register. EXTERN calls drivers
 * in another file, and BLOCK takes 64 samples at a time. */
#ifdef EXTERN
int adc_read(void); void dac_write(int);
#else
#define adc_read() (*(volatile int *)0x40001000)
#define dac_write(v) (*(volatile int *)0x40002000 = (v))
#endif
static unsigned z[3][24];
static unsigned filter(unsigned *s, unsigned x) { for (int k = 0; k < 24; k++) x = s[k] = (s[k] * 13 + x * 3) >> 4; return x; }
#define CHAIN(x) filter(z[2], filter(z[1], filter(z[0], x)))
void app(void) {
  for (;;) {
#ifdef BLOCK
    unsigned b[64];
    for (int i = 0; i < 64; i++) b[i] = adc_read();
    for (int i = 0; i < 64; i++) b[i] = CHAIN(b[i]);
    for (int i = 0; i < 64; i++) dac_write(b[i]);
#else
    dac_write(CHAIN(adc_read()));
#endif
  }
}
