// Two files bring the runtime, and the program gets one that works, however they are assembled.
//
// DEFINE: %{cc} = env KPN_OPTIONS=--force %kpn-cc -w
// DEFINE: %{flags} =
// DEFINE: %{check} = %{cc} %{flags} -c %s -o %t.a.o && %{cc} %{flags} -DOTHER -c %s -o %t.b.o && \
// DEFINE:   %cc %t.a.o %t.b.o -o %t && rm -f %t.stats && env KPN_WORKERS=2 KPN_STATS=%t.stats %t && \
// DEFINE:   grep workers=2 %t.stats && llvm-nm %t | grep -c ' kpn1_run\.' | grep -x 1
// RUN: %{check}
// REDEFINE: %{flags} = -save-temps=obj
// RUN: %{check}
// REDEFINE: %{flags} = -fno-integrated-as
// RUN: %{check}
// REDEFINE: %{flags} = -masm=intel
// RUN: %{check}
// RUN: %{cc} -fPIC -shared -nostartfiles -DOTHER %s -o %t.so
// RUN: %{cc} --target=aarch64-linux-gnu -mgeneral-regs-only -c %s -o %t.a.o

static unsigned words[4000];

// The runtime has to reach libc's all the same.
static __attribute__((noinline)) unsigned getenv(unsigned x) {
  for (int k = 0; k < 200; k++)
    x = (x ^ x >> 15) * 0x2c1b3c6du + k;
  return x;
}

unsigned other(int);

#ifdef OTHER
unsigned other(int count) {
#else
int main(int count, char **arguments) {
#endif
  for (int i = 0; i < 4000; i++)
    words[i] = getenv(i);
#ifdef OTHER
  return words[count];
#else
  return words[count] != other(count);
#endif
}
