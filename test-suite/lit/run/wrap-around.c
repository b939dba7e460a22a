// An unsigned index gets a replicable task unless it wraps round. A narrow one that does wrap keeps
// its accesses in order.
//
// RUN: %same %s

#include "../Inputs/work.h"

unsigned data[1000], ring[256];

NOINLINE void stays(unsigned *p, unsigned start, unsigned step, int n) {
  for (int i = 0; i < n; i++) // GAINS
    p[start + i * step] = slow(p[start + i * step]);
}

NOINLINE void wraps(unsigned *p, unsigned start, unsigned step, int n) {
  for (int i = 0; i < n; i++) // IDLE
    p[start + i * step] = slow(p[start + i * step]);
}

NOINLINE void narrow(uint8_t start, int n) {
  for (int i = 0; i < n; i++) // GAINS
    ring[(uint8_t)(start + 3 * i)] += slow(i);
}

int main(void) {
  fill(data, 1000);
  stays(data, unknown(5), unknown(3), unknown(300));
  wraps(data, unknown(900), unknown(-3), unknown(300));
  narrow(unknown(5), unknown(1000));
  show(data, sizeof data);
  show(ring, sizeof ring);
}
