// On bare metal the runtime needs only its port: no libc, no heap and no read-modify-write.
//
// DEFINE: %{cc} = %kpn-cc -ffreestanding -nostdlibinc -Rpass=kpn -Rpass-missed=kpn -c %s -o %t.o
// DEFINE: %{mapped} = env KPN_OPTIONS=--cores=4 %{cc}
// DEFINE: %{needs} = llvm-nm -u -j --no-weak %t.o | grep -v '^__aeabi_u\?\(i\|l\)' | FileCheck %s --implicit-check-not={{.}} --match-full-lines
// RUN: %{mapped} --target=thumbv6m-none-eabi -fno-unwind-tables && llvm-nm -u %t.o | not grep 'atomic\|sync'
// RUN: %{mapped} --target=aarch64-none-elf && %{needs}
// RUN: %{mapped} --target=riscv32-unknown-elf -march=rv32ima && %{needs}
// RUN: llvm-objdump -d %t.o | not grep -E '\s(amo[a-z]+|lr|sc)\.w'
// RUN: %{mapped} --target=riscv32-unknown-elf -march=rv32im && %{needs}
// CHECK:      kpn_port_enter
// CHECK-NEXT: kpn_port_errno
// CHECK-NEXT: kpn_port_leave
// CHECK-NEXT: kpn_port_run
// CHECK-NEXT: kpn_port_swap_fp_flags
// CHECK-NEXT: kpn_port_wait
// CHECK-NEXT: kpn_port_wake
//
// Its code is under 4 KiB once linked, even without compressed instructions.
// RUN: llvm-nm -u -j %t.o | sed 's/.*/void &(void) {}/' | %cc --target=riscv32-unknown-elf -march=rv32im -xc - -c -o %t.port.o
// RUN: ld.lld -e filter %t.o %t.port.o -o %t.elf
// RUN: llvm-nm -S -td %t.elf | awk '$3 ~ /[tTwW]/ && $4 !~ /filter|kpn_port/ { n += $2 } END { print n; exit !(n > 3000 && n < 4096) }'
//
// RUN: %{cc} --target=riscv32-unknown-elf 2>&1 | FileCheck %s --check-prefix=ASK
// ASK: on bare metal kpn needs --cores=N

unsigned samples[4096], state;

void filter(void) {
  for (int i = 0; i < 4096; i++) {
    unsigned x = state = state * 3 + samples[i];
    for (int k = 0; k < 200; k++)
      x = (x ^ x >> 15) * 0x2c1b3c6du + k;
    samples[i] = x;
  }
}
