/* The part of a guard that needs a loop: whether arrays that are kept as tables of rows overlap. */
#include "../abi.h"
#include <stdbool.h>

/* Past this many comparisons the answer is no, so that the guard stays cheap. */
enum { MOST_COMPARISONS = 1 << 16 };

static kpn_word row(const struct kpn_rows *rows, kpn_word index) {
  return (kpn_word)rows->table[index] + rows->offset;
}

/* Modulo the address space, as a table may hold anything beyond the rows that the loop uses. */
static bool overlap(kpn_word a, kpn_word a_bytes, kpn_word b, kpn_word b_bytes) {
  return b - a < a_bytes || a - b < b_bytes;
}

/* In rows that ascend, the first that ends after `address`. */
static kpn_word first_after(const struct kpn_rows *rows, kpn_word address) {
  kpn_word low = 0, high = rows->count;
  while (low < high) {
    kpn_word middle = low + (high - low) / 2;
    if (row(rows, middle) + rows->bytes > address)
      high = middle;
    else
      low = middle + 1;
  }
  return low;
}

kpn_word kpn1_rows_apart(const struct kpn_rows *a, const struct kpn_rows *b) {
  kpn_word lowest = UINTPTR_MAX, highest = 0, budget = MOST_COMPARISONS;
  bool ascending = true;
  for (kpn_word i = 0; i < a->count; i++) {
    kpn_word start = row(a, i);
    if (start + a->bytes < start)
      return false;
    ascending &= start >= highest;
    lowest = start < lowest ? start : lowest;
    highest = start > highest ? start : highest;
  }
  for (kpn_word j = 0; a->count && j < b->count; j++) {
    kpn_word start = row(b, j), from = 0, to = a->count;
    if (!overlap(lowest, highest + a->bytes - lowest, start, b->bytes))
      continue;
    if (ascending && start + b->bytes >= start) {
      from = first_after(a, start);
      to = from + (from < a->count);
    } else if (a->count > budget) {
      return false;
    } else {
      budget -= a->count;
    }
    for (kpn_word i = from; i < to; i++)
      if (overlap(row(a, i), a->bytes, start, b->bytes))
        return false;
  }
  return true;
}

kpn_word kpn1_rows_distinct(const struct kpn_rows *rows) {
  bool ascending = true, descending = true;
  for (kpn_word i = 0; i < rows->count; i++) {
    kpn_word start = row(rows, i), end = start + rows->bytes;
    if (end < start)
      return false;
    ascending &= i == 0 || row(rows, i - 1) + rows->bytes <= start;
    descending &= i == 0 || end <= row(rows, i - 1);
  }
  if (ascending || descending)
    return true;
  kpn_word budget = MOST_COMPARISONS;
  for (kpn_word i = 0; i < rows->count; i++)
    for (kpn_word j = 0; j < i; j++)
      if (!budget-- || overlap(row(rows, i), rows->bytes, row(rows, j), rows->bytes))
        return false;
  return true;
}
