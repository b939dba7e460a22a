// Every symbol that a runtime needs is reserved, is ISO C's, or is one of those that the Linux port
// mentions for a static link and calls only under musl.
//
// DEFINE: %{cc} = %kpn-cc -std=c11 -Rpass=kpn -c %s -o %t.o
// DEFINE: %{check} = llvm-nm -u -j %t.o > %t.names && grep -q __errno_location %t.names && not grep -vxE -f %S/Inputs/allowed-symbols.txt %t.names
// RUN: env KPN_OPTIONS=--force %{cc} && %{check}
// RUN: env KPN_OPTIONS='--force --cores=2' %{cc} && %{check}
// RUN: env KPN_OPTIONS='--force --compare' %{cc} && %{check} && grep __fork %t.names
// RUN: env KPN_OPTIONS=--force %{cc} --target=arm-linux-gnueabihf && %{check}
// RUN: env KPN_OPTIONS=--force %{cc} --target=aarch64-linux-gnu && %{check}
// RUN: env KPN_OPTIONS=--force %{cc} --target=riscv64-linux-gnu && %{check}
// RUN: env KPN_OPTIONS=--instrument %{cc} && %{check} && grep calloc %t.names

int getchar(void), putchar(int);

void filter(void) {
  for (int c; (c = getchar()) >= 0;) {
    unsigned x = c;
    for (int k = 0; k < 2000; k++)
      x = (x ^ x >> 13) * 2654435761u + k;
    if (putchar(x & 127) < 0)
      return;
  }
}
