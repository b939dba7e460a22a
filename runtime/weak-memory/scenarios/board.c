/* The mailbox of boards/port.c, on two cores that sleep. */
#define KPN_BOARD_CORES 2
#include "../../../boards/port.c"
#include <model.h>

unsigned kpn_board_core(void) { return model_thread(); }

bool kpn_board_readable(const void *start, size_t bytes) { return start && bytes; }

static void *serve(void *unused) {
  (void)unused;
  kpn_board_serve();
}

struct handshake {
  struct counter asked, answered, never;
  int before, question, answer, after;
};

static void shake_hands(void *argument, unsigned core) {
  struct handshake *shared = argument;
  if (core == 0) {
    shared->question = 2;
    publish(&shared->asked, 1);
    EXPECT(await(&shared->answered, 0, &shared->never, core));
    EXPECT(shared->answer == 3);
  } else {
    int before = shared->before;
    EXPECT(await(&shared->asked, 0, &shared->never, core));
    shared->answer = before + shared->question;
    publish(&shared->answered, 1);
    shared->after = 4;
  }
}

/* Only the port orders `before` and `after`. */
void board_handshake(void) {
  static struct handshake shared;
  model_spawn(serve, NULL);
  EXPECT(kpn_port_enter(2));
  shared.before = 1;
  EXPECT(kpn_port_run(2, shake_hands, &shared));
  EXPECT(shared.after == 4);
  kpn_port_leave();
}

static void count_visit(void *visits, unsigned core) { ((int *)visits)[core]++; }

/* Core 1 has no part in the first job, but reads the post that the second overwrites. */
void board_two_posts(void) {
  static int visits[2];
  model_spawn(serve, NULL);
  EXPECT(kpn_port_run(1, count_visit, visits) && kpn_port_run(2, count_visit, visits));
  EXPECT(visits[0] == 2 && visits[1] == 1);
}
