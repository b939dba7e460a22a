/* Knows the modules, and appends a line of JSON to the profile when the program ends.
 * pass/profile/src/run.rs reads it. */
#include "../port_linux.h"

#include "profile.h"
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
  long process;
  char path[2 * PATH_MAX];
} kpn1_profile_output;

static void complain(const char *what, const char *name, const char *cause) {
  const char *const parts[] = {"kpn: cannot ", what, name, ": ", cause, "\n"};
  for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
    KERNEL(write, 2, parts[i], strlen(parts[i]));
}

void kpn1_profile_fail(const char *cause) {
  complain("profile", "", cause);
  _Exit(1);
}

struct text {
  char *start;
  size_t length, room;
};

__attribute__((format(printf, 2, 3))) static void print(struct text *out, const char *format, ...) {
  for (;;) {
    va_list arguments;
    va_start(arguments, format);
    size_t more = vsnprintf(out->start + out->length, out->room - out->length, format, arguments);
    va_end(arguments);
    if (more < out->room - out->length) {
      out->length += more;
      return;
    }
    if (!(out->start = realloc(out->start, out->room = 2 * (out->room + more))))
      kpn1_profile_fail("out of memory");
  }
}

static void print_index(struct text *out, const char *key, enum table table, const void *item) {
  size_t number = 0;
  for (struct module *module = kpn1_profile_output.modules; module;
       module = module->next, number++) {
    size_t index = ((uintptr_t)item - module->tables[table].start) / module->tables[table].stride;
    if (index < module->tables[table].count) {
      print(out, "%s[%zu,%zu]", key, number, index);
      return;
    }
  }
  print(out, "%snull", key);
}

static void print_ends(struct text *out, enum kind kind, const struct site *from,
                       const struct site *to, const char *object) {
  static const char *const kinds[] = {"\"flow\"",  "\"anti\"",  "\"output\"", "\"live_out\"",
                                      "\"stray\"", "\"abort\"", "null"};
  print(out, ",\"kind\":%s", kinds[kind]);
  print_index(out, ",\"from\":", SITES, from);
  print_index(out, ",\"to\":", SITES, to);
  print_index(out, ",\"object\":", OBJECTS, object);
}

static void print_modules(struct text *out) {
  for (struct module *module = kpn1_profile_output.modules; module; module = module->next) {
    print(out, "{\"survey\":%s,\"counters\":[", module->survey);
    for (size_t i = 0; i < module->counter_count; i++)
      print(out, "%s%" PRIu64, i ? "," : "", module->counters[i]);
    print(out, "%s", module->next ? "]}," : "]}");
  }
  print(out, "],\"checked\":[");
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

static void print_run(struct text *out, const struct breach *breach) {
  print(out, "{\"format\":\"kpn-profile\",\"version\":1,\"work\":%" PRIu64 ",\"modules\":[",
        kpn1_profile_work);
  print_modules(out);
  print(out, "],\"contexts\":[");
  for (const struct context *it = kpn1_profile.contexts; it; it = it->next) {
    print_index(out, "{\"of\":", LOOPS, it->loop);
    if (it->depth > 1)
      print(out, ",\"parent\":%zu", it->parent->number);
    print(out,
          ",\"entries\":%" PRIu64 ",\"iterations\":%" PRIu64 ",\"work\":%" PRIu64
          ",\"wall_ns\":%" PRIu64 "}%s",
          it->entries, it->iterations, it->work, it->wall_ns, it->next ? "," : "");
  }
  print(out, "],\"dependences\":[");
  for (const struct dependence *it = kpn1_profile.dependences; it; it = it->next) {
    print(out, "{\"context\":%zu,\"distances\":[%" PRIu64 ",%" PRIu64 "],\"bytes\":%" PRIu64,
          it->context->number, it->nearest, it->farthest, it->bytes);
    print_ends(out, it->kind, it->from, it->to, it->object);
    if (it->piece && !it->piece->is_no_piece)
      print(out, ",\"piece\":\"%s\"", it->piece->name);
    print(out, "%s", it->next ? "}," : "}");
  }
  print(out, "],\"members\":[");
  for (const struct member *it = kpn1_profile.members; it; it = it->next) {
    print(out, "{\"name\":\"%s\"", it->name);
    print_index(out, ",\"piece_of\":", OBJECTS, it->is_no_piece ? NULL : it->object);
    print(out, "%s", it->next ? "}," : "}");
  }
  print(out, "]");
  if (breach) {
    print_index(out, ",\"breach\":{\"hint\":", HINTS, breach->hint);
    print(out, ",\"iteration\":%" PRIu64, breach->iteration);
    print_ends(out, breach->kind, breach->from, breach->to, breach->object);
    print(out, "}");
  }
  print(out, "}\n");
}

/* In one write, so that runs which end together keep their lines whole. */
void kpn1_profile_save(const struct breach *breach) {
  kpn1_profile.thread = NULL;
  kpn1_profile_leave_all();
  struct text out = {kpn1_profile_allocate(1), 0, 1};
  print_run(&out, breach);
  const char *path = kpn1_profile_output.path;
  long fd = KERNEL(openat, AT_FDCWD, path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  long result = fd < 0 ? fd : KERNEL(write, fd, out.start, out.length);
  if (result == (long)out.length)
    result = KERNEL(close, fd);
  if (result)
    complain("write ", path, result < 0 ? strerror(-result) : "the write was cut short");
  free(out.start);
}

/* After the program's own destructors, which may read. A forked child would count its parent's work
 * again, and each module has a copy of this. */
__attribute__((destructor(101))) void kpn1_profile_finish(void) {
  if (KERNEL(getpid, 0) == kpn1_profile_output.process)
    kpn1_profile_save(NULL);
  kpn1_profile_output.process = 0;
}

static void start(struct output *output) {
  struct profile *profile = &kpn1_profile;
  profile->now = 1;
  profile->frames[0].context = &profile->outside;
  profile->contexts_end = &profile->contexts;
  profile->places = kpn1_profile_map(sizeof(struct place) << PLACE_BITS);
  output->process = KERNEL(getpid, 0);
  /* The program may change its folder. */
  const char *path = kpn1_port_variable("KPN_PROFILE");
  path = path && *path ? path : "kpn.profile";
  char folder[PATH_MAX];
  bool is_relative = *path != '/' && KERNEL(getcwd, folder, sizeof folder) > 0;
  snprintf(output->path, sizeof output->path, "%s%s%s", is_relative ? folder : "",
           is_relative ? "/" : "", path);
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
