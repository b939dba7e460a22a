/* Reading ahead, rollback and the journal, on a filter:
 *
 *     while ((c = get()) != EOF) { sum += c; if (put(scramble(c)) < 0) break; }
 */
#include "harness.h"

#include "../input_log.h"
#include <pthread.h>
#include <sys/socket.h>

enum { BYTES = 6000, AT_END = 1, DRAINED, OUTPUT_FAILED };

struct filter {
  FILE *file; /* or else: */
  int fd;
  FILE *other;  /* an output that the network declares */
  int reply_fd; /* if not 0, each byte is also sent here */
  bool may_fail, logged;
  size_t room; /* the put after this many fails */

  struct kpn_network network;
  uint64_t sum;
  size_t read_ahead, puts;
  unsigned char output[BYTES + 2];
};

static unsigned char input[BYTES];

static int get(struct filter *filter) {
  unsigned char byte;
  return filter->file ? getc(filter->file) : read(filter->fd, &byte, 1) == 1 ? byte : EOF;
}

static int scramble(int c) { return mix(c) & 0xff; }

static int put(struct filter *filter, int c) {
  if (filter->puts++ == filter->room)
    return errno = ENOSPC, -1;
  filter->output[filter->puts - 1] = c;
  if (filter->reply_fd)
    CHECK(write(filter->reply_fd, &filter->output[filter->puts - 1], 1) == 1);
  return c;
}

static kpn_word read_task(void *frame, struct kpn_firing *firing) {
  struct filter *filter = frame;
  struct kpn_stream *stream = &filter->network.streams[0];
  int *values = firing->views[0].base;
  for (kpn_word i = 0; i < firing->units; i++) {
    begin_units(firing, i + 1);
    values[i] = EOF;
    if (1 < stream->credit)
      stream->credit--;
    else if (!kpn1_may_read(&filter->network, stream, 1))
      return DRAINED;
    values[i] = get(filter);
    if (filter->logged)
      kpn1_log_byte(stream, values[i]);
    if (values[i] == EOF)
      return AT_END;
    filter->read_ahead++;
    *(uint64_t *)firing->views[1].base += values[i];
  }
  return KPN_PAUSED;
}

static kpn_word scramble_task(void *frame, struct kpn_firing *firing) {
  int *values = firing->views[0].base;
  for (kpn_word i = 0; i < firing->units && values[i] != EOF; i++)
    values[i] = scramble(values[i]);
  (void)frame;
  return KPN_PAUSED;
}

static kpn_word write_task(void *frame, struct kpn_firing *firing) {
  struct filter *filter = frame;
  const int *values = firing->views[0].base;
  for (kpn_word i = 0; i < firing->units && values[i] != EOF; i++) {
    int result = put(filter, values[i]);
    if (filter->may_fail)
      kpn1_journal(firing, result);
    if (result < 0)
      return KPN_FAILED;
  }
  return KPN_PAUSED;
}

static void *enter_another_region(void *unused) {
  static struct kpn_site site = {.flags = KPN_SITE_FORCED};
  run_digest(&site, 200, NULL);
  return unused;
}

static int run_filter(struct filter *filter) {
  static struct kpn_site site = {.flags = KPN_SITE_FORCED};
  const struct kpn_task tasks[] = {
      {read_task, KPN_TASK_CALLER, 0},
      {scramble_task, 0, 0},
      {write_task,
       KPN_TASK_CALLER | KPN_TASK_SETS_ERRNO | (filter->may_fail ? KPN_TASK_MAY_FAIL : 0), 0}};
  const struct kpn_buffer buffers[] = {
      {KPN_BUFFER_PER_UNIT, 0, sizeof(int), NULL},
      {KPN_BUFFER_STATE | KPN_BUFFER_RELOCATED | KPN_BUFFER_SAVED, 0, 8, &filter->sum},
      {KPN_BUFFER_JOURNAL, 2, 16, NULL}};
  struct kpn_stream streams[] = {
      {.handle = filter->file ? (kpn_word)filter->file : (kpn_word)filter->fd,
       .flags = KPN_STREAM_INPUT | KPN_STREAM_AHEAD | (filter->file ? 0 : KPN_STREAM_DESCRIPTOR) |
                (filter->logged ? KPN_STREAM_LOGGED : 0)},
      {.handle = (kpn_word)filter->other, .task = 2}};
  struct kpn_gate gate;
  gate.state[0] = 0;
  filter->network = (struct kpn_network){.site = &site,
                                         .gate = &gate,
                                         .frame = filter,
                                         .limit = KPN_UNKNOWN,
                                         TASKS(tasks),
                                         BUFFERS(buffers),
                                         STREAMS(streams)};

  for (kpn_word fuel = 0;; fuel--) {
    if (fuel == 0 && (fuel = kpn1_ask(&site, &gate, KPN_UNKNOWN)) == 0) {
      if (kpn1_run(&filter->network) == AT_END)
        return AT_END;
      if (filter->network.pending) {
        pthread_t thread;
        CHECK(!pthread_create(&thread, NULL, enter_another_region, NULL));
        pthread_join(thread, NULL);
      }
      fuel = 1;
    }
    int c = get(filter);
    if (c == EOF)
      return AT_END;
    filter->sum += c;
    if ((filter->network.pending ? (int)kpn1_replay(&filter->network) : put(filter, scramble(c))) <
        0)
      return OUTPUT_FAILED;
  }
}

static void check_filtered(const struct filter *filter, size_t consumed) {
  uint64_t sum = 0;
  for (size_t i = 0; i < consumed; i++) {
    sum += input[i];
    CHECK(i == filter->room || filter->output[i] == scramble(input[i]));
  }
  CHECK(filter->puts == consumed && filter->sum == sum && filter->network.pending == 0);
}

static FILE *input_file(void) {
  FILE *file = tmpfile();
  CHECK(file && fwrite(input, 1, BYTES, file) == BYTES);
  rewind(file);
  return file;
}

static void a_failure_leaves_the_input_where_the_loop_would(void) {
  const size_t rooms[] = {0, 1, 2, 7, 30, 95, 4095, 4096, BYTES - 2, BYTES - 1};
  for (size_t i = 0; i < 2 * COUNT(rooms); i++) {
    FILE *file = input_file();
    struct filter filter = {
        .file = i % 2 ? file : NULL, .fd = fileno(file), .may_fail = true, .room = rooms[i / 2]};
    errno = 0;
    CHECK(run_filter(&filter) == OUTPUT_FAILED && errno == ENOSPC);
    check_filtered(&filter, filter.room + 1);
    CHECK(filter.read_ahead > filter.room && !feof(file));
    CHECK(get(&filter) == (filter.room + 1 < BYTES ? input[filter.room + 1] : EOF));
    fclose(file);
  }
}

static void pushback_survives_a_failure(void) {
  for (size_t room = 0; room < 20; room++) {
    struct filter filter = {.file = input_file(), .may_fail = true, .room = room};
    getc(filter.file);
    ungetc(input[0] ^= 1, filter.file);
    CHECK(run_filter(&filter) == OUTPUT_FAILED);
    check_filtered(&filter, room + 1);
    CHECK(get(&filter) == input[room + 1] && (room < 15 || filter.read_ahead > 0));
    fclose(filter.file);
  }
}

/* Filters all of `file`, closes it, and returns how much the network read. */
static size_t read_ahead_of(FILE *file, FILE *other, bool may_fail) {
  struct filter filter = {.file = file, .other = other, .may_fail = may_fail, .room = SIZE_MAX};
  CHECK(run_filter(&filter) == AT_END && feof(file));
  check_filtered(&filter, BYTES);
  fclose(file);
  return filter.read_ahead;
}

static FILE *filled(int ends[2]) {
  CHECK(write(ends[1], input, BYTES) == BYTES);
  close(ends[1]);
  return fdopen(ends[0], "r");
}

static void only_safe_streams_are_read_ahead(void) {
  CHECK(read_ahead_of(input_file(), stdout, false) == BYTES);
  CHECK(read_ahead_of(input_file(), NULL, true) == BYTES);

  FILE *file = input_file(), *same_file = fdopen(dup(fileno(file)), "w");
  CHECK(read_ahead_of(file, same_file, false) == 0);
  fclose(same_file);

  char memory[8];
  FILE *in_memory = fmemopen(memory, sizeof memory, "w");
  CHECK(read_ahead_of(input_file(), in_memory, false) == 0);
  fclose(in_memory);
  CHECK(read_ahead_of(fmemopen(input, BYTES, "r"), NULL, false) == 0);

  static void *not_a_file[64];
  CHECK(read_ahead_of(input_file(), (FILE *)not_a_file, false) == 0);
  CHECK(read_ahead_of(input_file(), (FILE *)64, false) == 0);

  setvbuf(stdout, NULL, _IOLBF, 0);
  setvbuf(file = input_file(), NULL, _IONBF, 0);
  CHECK(read_ahead_of(file, stdout, false) == 0);

  int ends[2];
  CHECK(!pipe(ends) && read_ahead_of(filled(ends), NULL, false) == BYTES);
  CHECK(!pipe(ends) && read_ahead_of(filled(ends), NULL, true) == 0);
  CHECK(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
  CHECK(read_ahead_of(filled(ends), NULL, false) == BYTES);
}

static void a_failure_puts_back_what_a_pipe_gave(void) {
  const size_t rooms[] = {0, 1, 2, 7, 30, 95, 4095, 4096, BYTES - 2, BYTES - 1};
  for (size_t i = 0; i < 4 * COUNT(rooms); i++) {
    int ends[2];
    CHECK(!(i % 4 == 1 ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends) : pipe(ends)));
    FILE *file = filled(ends);
    if (i % 4 == 2) {
      getc(file);
      ungetc(input[0] ^= 1, file);
    }
    if (i % 4 == 3)
      setvbuf(file, NULL, _IONBF, 0);
    struct filter filter = {.file = file, .may_fail = true, .logged = true, .room = rooms[i / 4]};
    errno = 0;
    CHECK(run_filter(&filter) == OUTPUT_FAILED && errno == ENOSPC);
    check_filtered(&filter, filter.room + 1);
    CHECK(filter.read_ahead > filter.room && !feof(file) && !ferror(file));
    for (size_t next = filter.room + 1; next < BYTES; next++)
      CHECK(getc(file) == input[next]);
    CHECK(getc(file) == EOF);
    fclose(file);
  }
}

static void a_log_keeps_only_what_is_needed(void) {
  enum { IN_FLIGHT = 20 * BYTES, MOST_MEMORY = 1 << 20 };
  struct input_log *log = NULL;
  for (size_t block = 0; block < 1000; block++) {
    CHECK(log = kpn1_input_log_reserve(log, BYTES, MOST_MEMORY));
    CHECK(log->end == block * BYTES);
    memcpy(input_log_at(log, log->end), input, BYTES);
    log->end += BYTES;
    if (log->end > IN_FLIGHT)
      log->needed = log->end - IN_FLIGHT;
    CHECK(!memcmp(input_log_at(log, log->needed), input, BYTES));
  }
  CHECK(!kpn1_input_log_reserve(log, MOST_MEMORY, MOST_MEMORY));
  kpn1_input_log_free(log);
}

enum { QUESTIONS = 300 };

/* Sends the next few bytes only once the last few have been answered. */
static void *examine(void *argument) {
  int *fds = argument;
  unsigned char answer;
  for (size_t sent = 0; sent < QUESTIONS; sent += 3) {
    CHECK(write(fds[0], input + sent, 3) == 3);
    for (size_t i = sent; i < sent + 3; i++)
      CHECK(read(fds[1], &answer, 1) == 1 && answer == scramble(input[i]));
  }
  close(fds[0]);
  return NULL;
}

static void a_live_pipe_gets_each_answer_in_time(void) {
  for (int variant = 0; variant < 3; variant++) {
    int down[2], up[2];
    CHECK(!pipe(down) && !pipe(up));
    pthread_t examiner;
    int examiners_fds[] = {down[1], up[0]};
    CHECK(!pthread_create(&examiner, NULL, examine, examiners_fds));
    FILE *file = fdopen(down[0], "r");
    struct filter filter = {.file = variant > 0 ? file : NULL,
                            .may_fail = variant == 2,
                            .logged = variant == 2,
                            .fd = down[0],
                            .reply_fd = up[1],
                            .room = SIZE_MAX};
    CHECK(run_filter(&filter) == AT_END);
    check_filtered(&filter, QUESTIONS);
    pthread_join(examiner, NULL);
    fclose(file), close(up[0]), close(up[1]);
  }
}

/* ---- Two tasks that fail: the earlier batch wins, whichever is found first ---- */

struct race {
  kpn_word counts[3], fails_at[3];
};

static kpn_word count_until(struct race *race, struct kpn_firing *firing, int task) {
  kpn_word *count = firing->views[task].base;
  *count += firing->units;
  for (int i = 0; i < 20 * task; i++)
    *(volatile uint64_t *)firing->views[3].base = mix(i);
  return *count > race->fails_at[task] ? KPN_FAILED : KPN_PAUSED;
}
static kpn_word count0(void *race, struct kpn_firing *f) { return count_until(race, f, 0); }
static kpn_word count1(void *race, struct kpn_firing *f) { return count_until(race, f, 1); }
static kpn_word count2(void *race, struct kpn_firing *f) { return count_until(race, f, 2); }

static void the_earliest_failure_wins(void) {
  const kpn_word failing = KPN_TASK_SERIAL | KPN_TASK_MAY_FAIL;
  const struct kpn_task tasks[] = {
      {count0, KPN_TASK_SERIAL, 0}, {count1, failing, 0}, {count2, failing, 0}};
  for (kpn_word i = 0; i < 200; i++) {
    struct race race = {.fails_at = {KPN_UNKNOWN, i % 40, i % 37}};
    struct kpn_buffer buffers[4] = {[3] = {.bytes = 8}};
    for (kpn_word task = 0; task < 3; task++)
      buffers[task] = (struct kpn_buffer){KPN_BUFFER_STATE | KPN_BUFFER_SAVED, task,
                                          sizeof(kpn_word), &race.counts[task]};
    struct kpn_network network = {
        .frame = &race, .limit = KPN_UNKNOWN, TASKS(tasks), BUFFERS(buffers)};
    CHECK(run_forced(&network) == KPN_PAUSED);
    kpn_word first = i % 40 < i % 37 ? i % 40 : i % 37;
    CHECK(race.counts[0] == race.counts[1] && race.counts[1] == race.counts[2]);
    CHECK(race.counts[0] <= first && race.counts[0] + 13 > first);
  }
}

int main(void) {
  for (size_t i = 0; i < BYTES; i++)
    input[i] = mix(i + 1);
  a_failure_leaves_the_input_where_the_loop_would();
  pushback_survives_a_failure();
  a_failure_puts_back_what_a_pipe_gave();
  a_log_keeps_only_what_is_needed();
  only_safe_streams_are_read_ahead();
  a_live_pipe_gets_each_answer_in_time();
  the_earliest_failure_wins();
}
