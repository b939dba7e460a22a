// --rate picks the fewest cores, a limit that cannot be met is named, and measured times count.
//
// DEFINE: %{cc} = %kpn cc -O2 -Rpass=kpn -fno-caret-diagnostics %s -o %t
// RUN: %{cc} --cores=8 --rate=1 2>&1 | FileCheck %s --check-prefix=SLOW
// SLOW: mapped this loop onto 1 core, where it runs sequentially
// SLOW-NOT: parallelised this loop
// RUN: %{cc} --cores=2 --rate=5000000 2>&1 | FileCheck %s --check-prefix=FEW
// FEW: warning: {{.*}} cannot reach its --rate: --cores=2 limits it, with task 2 the heaviest, and here the most is --rate=
// RUN: %{cc} --cores=256 --rate=1000000000 2>&1 | FileCheck %s --check-prefix=SERIAL
// SERIAL: warning: {{.*}} serial task 3 limits it
// RUN: not %{cc} --cores=0 2>&1 | FileCheck %s --check-prefix=NONE
// NONE: error: KPN_OPTIONS: {{.*}}--cores
//
// The figure that the warning gives is enough.
// RUN: %{cc} --cores=2 --memory=100 2>&1 | sed -n 's/.*its mapping needs \(--memory=[0-9]*\).*/\1/p' > %t.least
// RUN: %{cc} --cores=2 --force @%t.least 2>&1 | FileCheck %s --check-prefix=LEAST
// LEAST: 2 cores; 1 slots
// RUN: %cc %s -o %t.plain && %t.plain > %t.expected
// RUN: rm -f %t.stats && env KPN_WORKERS=2 KPN_STATS=%t.stats %t | cmp %t.expected
// RUN: grep 'workers=2 batches=[0-9]* units=19999' %t.stats
//
// RUN: %{cc} && env KPN_WORKERS=1 KPN_TRACE=%t.trace %t > /dev/null
// RUN: rm -rf %t.models && %{cc} --cores=2 --times=%t.trace --model-dir=%t.models 2>&1 | FileCheck %s --check-prefix=TIMES
// TIMES: only as good as the measured times
// RUN: grep '"measured": true' %t.models/*.json
// RUN: not %{cc} --cores=2 --times=%s 2>&1 | FileCheck %s --check-prefix=BAD
// BAD: error: KPN_OPTIONS: {{.*}}not a usable trace

#include "../Inputs/work.h"

int main(void) {
  for (int i = 0; i < 20000; i++)
    printf("%u\n", slow(slow(slow(i))));
}
