// Names that need not be libc's.
//
// RUN: %refused-as Opaque
// RUN: %kpn-cc -fno-builtin -Rpass-missed=kpn -c %s -o %t.o 2>&1 | FileCheck %s --check-prefix=FLAG
// RUN: %kpn-cc -Rpass=kpn -c %s -o %t.o 2>&1 | FileCheck %s --check-prefix=REMEDY

double y1(double), sin(double);
int write(const char *text);

void unreserved(double *a, int n) {
  // CHECK: :[[@LINE+1]]:3: remark: not parallelised: the call of 'y1' {{.*}} may do anything
  for (int i = 0; i < n; i++)
    a[i] = y1(a[i]);
}

void other_prototype(char (*a)[8], int n) {
  // CHECK: :[[@LINE+1]]:3: remark: not parallelised: the call of 'write' {{.*}} may do anything
  for (int i = 0; i < n; i++)
    write(a[i]);
}

void reserved(double *a, int n) {
  // CHECK-NOT: 'sin'
  // REMEDY: :[[@LINE+2]]:3: remark: parallelised
  // FLAG: :[[@LINE+1]]:3: remark: not parallelised: the call of 'sin' {{.*}} -fno-builtin
  for (int i = 0; i < n; i++)
    a[i] = sin(a[i]);
}
