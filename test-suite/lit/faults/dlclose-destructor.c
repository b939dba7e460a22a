// A destructor with a priority runs after the exit handlers, and its helpers too must end in time.
//
// DEFINE: %{check} = rm -f %t.stats && env KPN_WORKERS=2 KPN_STATS=%t.stats %t %t.so > %t.out && cmp %t.out %t.expected
// RUN: %cc %S/Inputs/dlclose-main.c -o %t
// RUN: %cc -fPIC -shared %s -lm -o %t.so && %t %t.so > %t.expected
// RUN: env KPN_OPTIONS=--force %kpn-cc -fPIC -shared %s -lm -o %t.so
// RUN: %{check} && grep workers=2 %t.stats
//
// One that comes after the runtime's own stays sequential.
// RUN: sed 's/destructor(200)/destructor(0)/' %s > %t.last.c
// RUN: env KPN_OPTIONS=--force %kpn-cc -w -Rpass=kpn -fPIC -shared %t.last.c -lm -o %t.so 2>&1 | grep remark
// RUN: %{check} && not test -e %t.stats
//
// An exit handler, which dlclose also runs.
// RUN: sed 's/__attribute__((destructor(200)))//' %s > %t.handler.c
// RUN: echo 'int atexit(void (*)(void)); __attribute__((constructor)) static void start(void) { atexit(finish); }' >> %t.handler.c
// RUN: env KPN_OPTIONS=--force %kpn-cc -fPIC -shared %t.handler.c -lm -o %t.so
// RUN: %{check} && grep workers=2 %t.stats

#include <math.h>
#include <stdio.h>
static double work(double x) {
  double s = 0;
  for (int k = 1; k <= 300; k++) s += sin(x * k) / k;
  return s;
}
static double a[10000];
__attribute__((destructor(200))) static void finish(void) {
  for (int i = 0; i < 10000; i++) a[i] = work(i);
  printf("%.9f\n", a[9999]);
}
