/* The stack of loops that are running. A `longjmp` or an exception may skip a loop's end, so
 * each event first ends whatever is above its own loop. */
#include "../port.h"
#include "profile.h"

static void leave_above(const struct frame *kept) {
  struct profile *profile = &kpn1_profile;
  for (; profile->frames + profile->depth > kept; profile->depth--) {
    struct frame *frame = &profile->frames[profile->depth];
    frame->context->iterations += frame->iteration;
    frame->context->work += kpn1_profile_work - frame->work;
    frame->context->wall_ns += kpn1_port_now() - frame->wall_ns;
  }
  profile->now++;
}

static struct context *context_of(struct context *parent, const char *loop) {
  struct profile *profile = &kpn1_profile;
  for (struct context *child = parent->children; child; child = child->sibling)
    if (child->loop == loop)
      return child;
  struct context *context = kpn1_profile_allocate(sizeof *context);
  *context = (struct context){.parent = parent,
                              .sibling = parent->children,
                              .loop = loop,
                              .number = profile->context_count++,
                              .depth = parent->depth + 1};
  *profile->contexts_end = parent->children = context;
  profile->contexts_end = &context->next;
  return context;
}

/* A recursive entry counts as part of the outer one's iteration. */
void kpn1_profile_enter(const char *loop) {
  struct profile *profile = &kpn1_profile;
  if (!begin())
    return;
  struct frame *frame = frame_of(loop);
  if (frame) {
    frame->recursions++;
  } else {
    if (profile->depth == MOST_DEPTH)
      kpn1_profile_fail("loops are nested too deeply");
    frame = &profile->frames[++profile->depth];
    frame->context = context_of(frame[-1].context, loop);
    frame->context->entries++;
    frame->entered_at = frame->iteration_at = ++profile->now;
    frame->iteration = frame->recursions = 0;
    frame->work = kpn1_profile_work;
    frame->wall_ns = kpn1_port_now();
  }
  end();
}

void kpn1_profile_iterate(const char *loop) {
  if (!begin())
    return;
  struct frame *frame = frame_of(loop);
  if (frame && !frame->recursions) {
    leave_above(frame);
    frame->iterations_at[++frame->iteration % FAR] = frame->iteration_at = kpn1_profile.now;
  }
  end();
}

void kpn1_profile_leave(const char *loop) {
  if (!begin())
    return;
  struct frame *frame = frame_of(loop);
  if (frame && frame->recursions)
    frame->recursions--;
  else if (frame)
    leave_above(frame - 1);
  end();
}

void kpn1_profile_leave_all(void) { leave_above(kpn1_profile.frames); }
