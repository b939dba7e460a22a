/* Knows the modules, and appends a line of JSON to the profile when the program ends.
 * pass/profile/src/run.rs reads it. */
#define _GNU_SOURCE
#include "profile.h"
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum table { SITES, LOOPS, OBJECTS, HINTS, TABLES };

struct module {
  struct module *next;
  const char *survey;
  const uint64_t *counters;
  size_t counter_count;
  struct {
    uintptr_t start;
    size_t count, stride;
  } tables[TABLES];
};

struct output {
  struct module *modules;
  pid_t process;
  char path[2 * PATH_MAX];
} kpn1_profile_output;

void kpn1_profile_fail(const char *cause) {
  dprintf(STDERR_FILENO, "kpn: cannot profile: %s\n", cause);
  _exit(1);
}

static void print_index(FILE *out, const char *key, enum table table, const void *item) {
  size_t number = 0;
  for (struct module *module = kpn1_profile_output.modules; module;
       module = module->next, number++) {
    size_t index = ((uintptr_t)item - module->tables[table].start) / module->tables[table].stride;
    if (index < module->tables[table].count) {
      fprintf(out, "%s[%zu,%zu]", key, number, index);
      return;
    }
  }
  fprintf(out, "%snull", key);
}

static void print_ends(FILE *out, enum kind kind, const struct site *from, const struct site *to,
                       const char *object) {
  static const char *const kinds[] = {"\"flow\"",  "\"anti\"",  "\"output\"", "\"live_out\"",
                                      "\"stray\"", "\"abort\"", "null"};
  fprintf(out, ",\"kind\":%s", kinds[kind]);
  print_index(out, ",\"from\":", SITES, from);
  print_index(out, ",\"to\":", SITES, to);
  print_index(out, ",\"object\":", OBJECTS, object);
}

static void print_modules(FILE *out) {
  for (struct module *module = kpn1_profile_output.modules; module; module = module->next) {
    fprintf(out, "{\"survey\":%s,\"counters\":[", module->survey);
    for (size_t i = 0; i < module->counter_count; i++)
      fprintf(out, "%s%" PRIu64, i ? "," : "", module->counters[i]);
    fputs(module->next ? "]}," : "]}", out);
  }
  fputs("],\"checked\":[", out);
  const char *comma = "";
  for (struct module *module = kpn1_profile_output.modules; module; module = module->next) {
    const struct hint *hints = (const struct hint *)module->tables[HINTS].start;
    for (size_t i = 0; i < module->tables[HINTS].count; i++)
      if (hints[i].is_checked) {
        print_index(out, comma, HINTS, &hints[i]);
        comma = ",";
      }
  }
}

static void print_run(FILE *out, const struct breach *breach) {
  fprintf(out, "{\"format\":\"kpn-profile\",\"version\":1,\"work\":%" PRIu64 ",\"modules\":[",
          kpn1_profile_work);
  print_modules(out);
  fputs("],\"contexts\":[", out);
  for (const struct context *it = kpn1_profile.contexts; it; it = it->next) {
    print_index(out, "{\"of\":", LOOPS, it->loop);
    if (it->depth > 1)
      fprintf(out, ",\"parent\":%zu", it->parent->number);
    fprintf(out,
            ",\"entries\":%" PRIu64 ",\"iterations\":%" PRIu64 ",\"work\":%" PRIu64
            ",\"wall_ns\":%" PRIu64 "}%s",
            it->entries, it->iterations, it->work, it->wall_ns, it->next ? "," : "");
  }
  fputs("],\"dependences\":[", out);
  for (const struct dependence *it = kpn1_profile.dependences; it; it = it->next) {
    fprintf(out, "{\"context\":%zu,\"distances\":[%" PRIu64 ",%" PRIu64 "],\"bytes\":%" PRIu64,
            it->context->number, it->nearest, it->farthest, it->bytes);
    print_ends(out, it->kind, it->from, it->to, it->object);
    if (it->piece && !it->piece->is_no_piece)
      fprintf(out, ",\"piece\":\"%s\"", it->piece->name);
    fputs(it->next ? "}," : "}", out);
  }
  fputs("],\"members\":[", out);
  for (const struct member *it = kpn1_profile.members; it; it = it->next) {
    fprintf(out, "{\"name\":\"%s\"", it->name);
    print_index(out, ",\"piece_of\":", OBJECTS, it->is_no_piece ? NULL : it->object);
    fputs(it->next ? "}," : "}", out);
  }
  fputs("]", out);
  if (breach) {
    print_index(out, ",\"breach\":{\"hint\":", HINTS, breach->hint);
    fprintf(out, ",\"iteration\":%" PRIu64, breach->iteration);
    print_ends(out, breach->kind, breach->from, breach->to, breach->object);
    fputs("}", out);
  }
  fputs("}\n", out);
}

/* In one write, so that runs which end together keep their lines whole. */
void kpn1_profile_save(const struct breach *breach) {
  kpn1_profile.thread = NULL;
  kpn1_profile_leave_all();
  char *text;
  size_t length;
  FILE *out = open_memstream(&text, &length);
  if (!out)
    kpn1_profile_fail("out of memory");
  print_run(out, breach);
  int fd = open(kpn1_profile_output.path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (fclose(out) || fd < 0 || write(fd, text, length) != (ssize_t)length || close(fd))
    dprintf(STDERR_FILENO, "kpn: cannot write %s: %m\n", kpn1_profile_output.path);
}

/* A forked child would count its parent's work again. */
static void on_exit_of_program(void) {
  if (getpid() == kpn1_profile_output.process)
    kpn1_profile_save(NULL);
}

static void start(struct output *output) {
  struct profile *profile = &kpn1_profile;
  profile->now = 1;
  profile->frames[0].context = &profile->outside;
  profile->contexts_end = &profile->contexts;
  profile->places = kpn1_profile_map(sizeof(struct place) << PLACE_BITS);
  output->process = getpid();
  /* The program may change its folder. */
  const char *path = secure_getenv("KPN_PROFILE");
  path = path && *path ? path : "kpn.profile";
  char folder[PATH_MAX];
  bool is_relative = *path != '/' && getcwd(folder, sizeof folder);
  snprintf(output->path, sizeof output->path, "%s%s%s", is_relative ? folder : "",
           is_relative ? "/" : "", path);
  atexit(on_exit_of_program);
  end();
}

void kpn1_profile_module(const char *survey, uint64_t *counters, size_t counter_count,
                         struct site *sites, size_t site_count, char *loops, size_t loop_count,
                         char *objects, size_t object_count, struct hint *hints,
                         size_t hint_count) {
  struct output *output = &kpn1_profile_output;
  if (!output->modules)
    start(output);
  struct module *module = kpn1_profile_allocate(sizeof *module);
  *module = (struct module){output->modules,
                            survey,
                            counters,
                            counter_count,
                            {{(uintptr_t)sites, site_count, sizeof *sites},
                             {(uintptr_t)loops, loop_count, 1},
                             {(uintptr_t)objects, object_count, 1},
                             {(uintptr_t)hints, hint_count, sizeof *hints}}};
  output->modules = module;
}
