/* Which frames get line buffers under the hosted scheduler, and what a run leaves in them. */
#include "core/lines.h"
#include "run.h"

enum {
  LEAST_ROWS = 4,   /* in a batch, however long they are */
  LEAST_SAVING = 4, /* a frame that is not this many times its ring is left alone */
};

uint64_t kpn1_lines_most_rows(const struct run *run) {
  uint64_t pitches = 0;
  for (kpn_word i = 0; i < run->network->buffer_count; i++) {
    const struct kpn_lines *lines = lines_of(&run->network->buffers[i]);
    pitches = plus(pitches, lines ? lines->pitch : 0);
  }
  return run->batching.varied ? LEAST_ROWS : max(BATCH_CACHE_BYTES / max(pitches, 1), LEAST_ROWS);
}

size_t kpn1_lines_size(const struct run *run, kpn_word buffer, struct placement *placement,
                       kpn_word rows, kpn_word window, size_t room) {
  const struct kpn_lines *lines = lines_of(&run->network->buffers[buffer]);
  /* A chain writes a whole window back, in whose gaps the tasks of an outer run may be writing. */
  if (!lines || lines->filling == KPN_LINES_NO_RING || !(run->is_first || run->in_strips))
    return 0;
  /* The last batch to commit has to outlast those that are undone. */
  size_t bytes = kpn1_size_lines(lines, placement, rows, window + run->may_fail, room);
  return bytes <= room && (run->batching.varied || bytes <= lines->bytes / LEAST_SAVING) ? bytes
                                                                                         : 0;
}

void kpn1_lines_commit(struct run *run, const struct slot *slot) {
  for (kpn_word i = 0; i < run->network->buffer_count; i++)
    if (lines_of(&run->network->buffers[i]))
      run->placements[i].state = slot->payload.firing.views[i].base;
}

/* The sequential loop may finish the last unit, and go on to the next. */
void kpn1_lines_close(const struct run *run) {
  for (kpn_word i = 0; !run->in_strips && run->units && i < run->network->buffer_count; i++) {
    const struct kpn_lines *lines = lines_of(&run->network->buffers[i]);
    if (!lines || !run->placements[i].start)
      continue;
    struct kpn_window last =
        within_frame(lines, window_of(lines, lines->window, run->units - 1, 1));
    if (last.start < last.end)
      copy(lines->origin + last.start, run->placements[i].state + last.start,
           last.end - last.start);
  }
}
