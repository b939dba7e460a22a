/* An ADC and a DAC for x86-64 Linux, behind drivers and behind registers. The registers lie in two
 * protected pages, so each access traps and is then stepped over. After SAMPLES samples the ADC
 * stays silent for ever, and the DAC ends the program once it has had as many. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

enum { SAMPLES = 640, PAGE = 4096, DATA = 0, STATUS = 1, TRAP_FLAG = 0x100 };
#define ADC ((int *)0x40001000)
#define DAC ((int *)0x40002000)

static atomic_int reads;
static int writes, written[SAMPLES];

void finish(void) {
  for (int i = 0; i < writes; i++)
    printf("%d\n", written[i]);
  fflush(stdout);
  _exit(reads != writes);
}

int adc_read(void) {
  static uint32_t seed = 1;
  while (reads == SAMPLES)
    usleep(1000);
  reads++;
  return (int)((seed = seed * 1664525u + 1013904223u) >> 20) - 2048;
}

/* With AHEAD=n, the DAC once stalls until the ADC is more than n samples further, as only a pipeline's can be. */
void dac_write(int value) {
  const char *ahead = writes == SAMPLES / 2 ? getenv("AHEAD") : NULL;
  while (ahead && reads <= writes + atoi(ahead))
    usleep(1000);
  written[writes++] = value;
  if (writes == SAMPLES)
    finish();
}

static _Thread_local int *touched;

static void before_access(int number, siginfo_t *fault, void *context) {
  static _Thread_local unsigned polls;
  touched = fault->si_addr;
  int *page = (int *)((uintptr_t)touched & -PAGE);
  if (page != ADC && page != DAC)
    abort();
  mprotect(page, PAGE, PROT_READ | PROT_WRITE);
  page[STATUS] = ++polls % 3 != 0 && (page == DAC || reads < SAMPLES);
  if (touched == ADC + DATA)
    *touched = adc_read();
  ((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] |= TRAP_FLAG;
}

static void after_access(int number, siginfo_t *trap, void *context) {
  if (touched == DAC + DATA)
    dac_write(*touched);
  mprotect((void *)((uintptr_t)touched & -PAGE), PAGE, PROT_NONE);
  ((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
}

__attribute__((constructor)) static void connect(void) {
  if (mmap(ADC, 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) != ADC)
    abort();
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = before_access, .sa_flags = SA_SIGINFO}, NULL);
  sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = after_access, .sa_flags = SA_SIGINFO}, NULL);
}

__attribute__((weak)) void app(void);
__attribute__((weak)) int main(void) { app(); }

__asm__(".globl ADC_DR, ADC_SR, DAC_DR, DAC_SR\n"
        "ADC_DR = 0x40001000\nADC_SR = 0x40001004\nDAC_DR = 0x40002000\nDAC_SR = 0x40002004");

/* Drivers that move a block, and one that raises a flag with its last sample but 100. */
void adc_read_block(short *to, int count) {
  while (count--)
    *to++ = adc_read();
}

void dac_write_block(const short *from, int count) {
  while (count--)
    dac_write(*from++);
}

volatile int stop;

int adc_read_until_stopped(void) {
  stop = reads == SAMPLES - 100;
  return adc_read();
}
