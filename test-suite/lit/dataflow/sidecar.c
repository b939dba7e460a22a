// The sidecar has the dataflow of the loop that was transformed, and asking changes no code.
// RUN: rm -rf %t && %kpn cc -O2 -g --force --model-dir=%t --model-name=it -c %s -o %t.model.o
// RUN: FileCheck %s < %t/it.frames.1.json
// RUN: %kpn cc -O2 -g --force -c %s -o %t.o
// RUN: %kpn cc -O2 -g --force --dataflow -c %s -o %t.asked.o
// RUN: cmp %t.o %t.model.o
// RUN: llvm-objcopy -O binary -j .text %t.o %t.text
// RUN: llvm-objcopy -O binary -j .text %t.asked.o - | cmp %t.text
#include <math.h>

static float line[256];
float in[100][256], out[100][256];

void frames(void) {
  for (int f = 0; f < 100; f++) {
    for (int i = 0; i < 256; i++)
      line[i] = sinf(in[f][i]);
    for (int i = 2; i < 256; i++)
      out[f][i] = cosf(line[i - 2]);
  }
}

// CHECK:      "dataflow": {
// CHECK-NEXT:   "version": 1,
// CHECK-NEXT:   "exact": true,
// CHECK:        "line": 17,
// CHECK-NEXT:   "callee": "sinf",
// CHECK:        "firings": 25600,
// CHECK:        "relation": {
// CHECK-NEXT:     "text": "f' = f, i' = i - 2",
// CHECK-NEXT:     "isl": "{ [f, i] -> [f' = f, i' = -2 + i] : 0 <= f <= 99 and 2 <= i <= 255 }"
// CHECK:        "in_order": true,
// CHECK-NEXT:   "rereads": false,
// CHECK-NEXT:   "skips": true
// CHECK:        "name": "line",
// CHECK:        "kind": "sliding",
// CHECK-NEXT:   "capacity": 2
