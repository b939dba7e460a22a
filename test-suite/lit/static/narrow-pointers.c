// With 32-bit pointers, a subscript that has no bound still does not wrap round inside its array.
//
// DEFINE: %{cc} = env KPN_OPTIONS=--cores=4 %kpn-cc -nostdlibinc -Rpass=kpn -c %s -o %t.o
// RUN: %{cc} --target=riscv32-unknown-elf -march=rv32im 2>&1 | FileCheck %s
// RUN: %{cc} --target=aarch64-none-elf 2>&1 | FileCheck %s
// CHECK: parallelised this loop into 3 tasks{{.*}}replicable{{.*}}arrays leave the program

struct block {
  int more;
  short words[64];
};

static struct block coded[2049], decoded[2049];
static unsigned noise = 1, digest;

static __attribute__((noinline)) struct block receive(void) {
  struct block block;
  for (int k = 0; k < 64; k++)
    block.words[k] = (noise = noise * 22695477u + 1) >> 24;
  block.more = noise >> 8 & 63;
  return block;
}

static __attribute__((noinline)) struct block transform(const struct block *from) {
  struct block to = {0};
  for (int k = 0; k < 64; k++)
    for (int j = 0; j < 64; j++)
      to.words[k] += from->words[j] * (j * k % 13);
  return to;
}

int main(void) {
  int i = 0;
  do {
    coded[i] = receive();
    decoded[i] = transform(&coded[i]);
    for (int k = 0; k < 64; k++)
      digest = digest * 33 ^ decoded[i].words[k * 5 % 64];
  } while (coded[i++].more);
  return digest & 1;
}
