/* Fires a batch of a wavefront, tile by tile, behind the batch before. */
#include "run.h"

enum { TILES_PER_CORE = 8 };

/* A wavefront's positions start above -2^30. The marks of those from 2^30 on are all the same. */
static uint32_t tile_mark(intptr_t position) {
  return position < (1 << 30) - 2 ? position + (1 << 30) : INT32_MAX - 1;
}

static bool fire_tiles(struct run *run, struct worker *worker, kpn_word batch,
                       const struct kpn_task *task) {
  struct slot *slot = slot_at(run, batch), *before = slot_at(run, batch - 1);
  struct kpn_firing *firing = &slot->payload.firing;
  /* An empty tile finds the first position. */
  firing->from = firing->to = KPN_FIRST_POSITION;
  task->fire(run->network->frame, firing);
  for (kpn_word tiles = 0;; tiles++) {
    firing->from = firing->pending;
    kpn_word least = run->network->least_units;
    firing->to = firing->from + (worker->tile_width > least ? worker->tile_width : least);
    uint32_t mark = tile_mark(firing->to), last = tile_mark(firing->to - 1);
    if (firing->first && !await(&before->reached, last, &run->over, worker->core))
      return false;
    if (firing->from == KPN_LAST_POSITION) {
      worker->tile_width = worker->tile_width * tiles / (TILES_PER_CORE * run->mapping->cores) + 1;
      publish(&slot->reached, INT32_MAX);
      return true;
    }
    task->fire(run->network->frame, firing);
    publish(&slot->reached, mark);
  }
}

const struct form_code kpn1_static_wavefront = {.fire_tiles = fire_tiles};
