// A remark gives device hints only if they name all that looks like a device's buffer.
//
// DEFINE: %{cc} = %kpn cc -O2 --cores=4 --target=arm-none-eabi -mcpu=cortex-m33 -c %s -o %t.o -fno-caret-diagnostics
// RUN: %{cc} -Rpass-missed=kpn 2>&1 | FileCheck %s
//
// RUN: echo 'version = 1' > %t.toml
// RUN: echo 'hint = [{ kind = "device", name = "adc", calls = ["dma_wait"], buffers = ["local"] }]' >> %t.toml
// RUN: %{cc} --hints=%t.toml 2>&1 | FileCheck %s --check-prefix=LOCAL
// LOCAL: warning: {{.*}} this file uses the device, but no global or static 'local'
//
// A rate is also checked for a loop that gets no network.
// RUN: %{cc} --rate=1000000 2>&1 | FileCheck %s --check-prefix=RATE
// RATE: warning: the loop in 'handles' cannot reach its --rate: it is one serial task

#define CHAIN(x) filter(state[2], filter(state[1], filter(state[0], x)))

static inline __attribute__((always_inline)) unsigned filter(unsigned *state, unsigned x) {
  for (int k = 0; k < 24; k++)
    x = state[k] = state[k] * 13 + x * 3 + (x >> 4);
  return x;
}

struct handle {
  struct {
    volatile int data, status;
  } *registers;
  int calls;
} adc, dac;

void handles(void) {
  static unsigned state[3][24];
  // CHECK: :[[@LINE+2]]:{{.*}} name = "source", registers = ["adc"]
  // CHECK-SAME: name = "sink", registers = ["dac"]
  for (;;) {
    while (!adc.registers->status)
      continue;
    int x = adc.registers->data;
    adc.calls++;
    dac.registers->data = CHAIN(x);
  }
}

void receive(void *queue, int *item), send(void *queue, const int *item);
void *input, *output;

void queues(void) {
  static unsigned state[3][24];
  // CHECK: :[[@LINE+2]]:{{.*}} calls = ["receive"], writes = ["#2[4]"]
  // CHECK-SAME: calls = ["send"], reads = ["#2[4]"]
  for (;;) {
    int x;
    receive(input, &x);
    int y = CHAIN(x);
    send(output, &y);
  }
}

void dma_start(short *), dma_wait(void), play(int);

void buffer_on_the_stack(void) {
  static unsigned state[3][24];
  short local[32];
  dma_start(local);
  // CHECK: :[[@LINE+2]]:{{.*}} not parallelised
  // CHECK-NOT: kind = "device"
  for (;;) {
    dma_wait();
    for (int i = 0; i < 32; i++)
      play(CHAIN(local[i]));
  }
}

#define REGISTER(address) (*(volatile int *)(address))

// It may as well be a chip select, which keeps its order with both.
void with_a_pin(void) {
  static unsigned state[3][24];
  // CHECK: :[[@LINE+1]]:{{.*}} '0x40003000[4]' is used both before and after the work
  for (;;) {
    int x = REGISTER(0x40001000);
    REGISTER(0x40003000) = 1;
    x = CHAIN(x);
    REGISTER(0x40003000) = 0;
    REGISTER(0x40002000) = x;
  }
}
