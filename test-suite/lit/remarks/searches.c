// An inner loop of comparisons that may end at once gets no gate.
//
// RUN: %kpn-cc -Rpass=kpn -Rpass-missed=kpn -c %s -o %t.o 2>&1 | FileCheck %s

void match(const char *text, int length, const int *starts, const int *counts, int *best) {
  for (int at = 0; at < length; at += best[at] + 1) {
    int longest = 0;
    // CHECK: [[@LINE+1]]:5: remark: not parallelised: it looks too short
    for (int k = 0; k < counts[at]; k++) {
      int same = 0;
      while (same < 258 && text[starts[k] + same] == text[at + same])
        same++;
      longest = same > longest ? same : longest;
    }
    best[at] = longest;
  }
}
