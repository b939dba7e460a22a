"""What only C++ has: containers, destructors, exceptions and virtual calls."""

from fuzz_everyday.loop import EACH, HANDLERS, MOMENTS, Constructs, Loop

PRELUDE = """\
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>
using Words = std::vector<u32>;
static PLAIN void show(const Words &v) {
  printf("%zu %zu %x\\n", v.size(), v.capacity(), digest(v.data(), v.size() * sizeof(u32)));
}
static Words series(u32 x, int count) {
  Words v;
  for (int k = 0; k < count; k++) v.push_back(slow(x + k));
  return v;
}
static u32 sum(const Words &v) {
  u32 h = 0;
  for (u32 word : v) h = h * 3 + word;
  return h;
}
/* Their destructors show how often, and in which order, they ran. */
struct Counted { u32 x; ~Counted() { bins[1]++; } };
struct Logged { u32 x; ~Logged() { bins[2] = bins[2] * 3 + x; } };
struct Noisy { u32 x; ~Noisy() { printf("~%x\\n", x); } };
static u32 checked(u32 x, bool is_bad) {
  if (is_bad && x % 2) throw std::runtime_error("bad " + std::to_string(x));
  if (is_bad) throw x;
  return slow(x);
}
static NOINLINE u32 checked_apart(u32 x, bool is_bad) { return checked(x, is_bad); }
struct Shape {
  u32 state = 1;
  virtual ~Shape() {}
  virtual u32 measure(u32 x) const { return slow(x + state); }
  virtual u32 advance(u32 x) { return state = slow(state + x); }
};
struct Ring : Shape {
  Words line = Words(8);
  u32 measure(u32 x) const override { return slow(x ^ line[x % 8]); }
  u32 advance(u32 x) override { return state += line[x % 8] += slow(x); }
};
struct Tally : Shape {
  u32 measure(u32 x) const override { return slow(x) + bins[4]++; }
};
using Shapes = std::vector<Shape *>;
/* Place `twice` repeats the shape before it, and `odd` has the one whose `measure` writes. */
static PLAIN Shapes make_shapes(int twice, int odd) {
  Shapes all;
  for (int i = 0; i < ROWS; i++)
    if (i == twice) all.push_back(all[i - 1]);
    else all.emplace_back(i == odd ? new Tally : mix(i) % 2 ? new Ring : new Shape);
  return all;
}
static PLAIN void show(const Shapes &all) {
  u32 h = 0;
  for (const Shape *shape : all) h = h * 3 + shape->state;
  printf("%x\\n", h);
}
"""


def flags(file: int) -> tuple[str, ...]:
    """Before C++20, the bodies of `std::string` are in the library, and so are unknown calls."""
    return (f"-std=c++{17 if file % 4 == 3 else 20}",)


def outer_vector(loop: Loop, size: int = 0) -> str:
    if size == 0 and loop.rng.random() < 0.7:
        name = loop.name()
        loop.before.append(f"Words {name};")
        loop.after.append(f"show({name});")
        return name
    return loop.made("Words &", "series", "show", (1,), (size,))


def local_vector(loop: Loop) -> str:
    value = loop.value()
    fill = loop.one_of(
        f"Words v(w); {EACH} v[j] = {value};",
        f"Words v(1 + x % 9, i); {EACH} v[j % v.size()] += {value};",
        f"Words v; {loop.one_of('', 'v.reserve(w);')} {EACH} {loop.sometimes('v.push_back(x + j);')}",
        f"Words v(grid[i], grid[i] + w); v.resize(w + x % 3); {EACH} v[j] += {value};",
        f"Words v = series(x, {loop.one_of('w', 'x % 20')});",
    )
    if loop.rng.random() < 0.2:
        outer = outer_vector(loop)
        keep = loop.one_of(
            f"{outer}.swap(v);", f"{outer} = v;", f"{outer} = std::move(v), v = {{}};"
        )
        hostile = loop.one_of("", "if (i == stop) ", "if (x % 4 == 0) ") + keep
    else:
        hostile = loop.seldom(
            "if (slow(sum(v)) % 43 == 0) break;",
            "if (v.size() % 2) continue;",
            "Words copy = v; v.clear(); x += sum(copy);",
        )
    return f"{{ {fill}\n{hostile}\nx += sum(v); }}"


def temporary(loop: Loop) -> str:
    kind = loop.one_of("Counted", "Logged", "Noisy")
    return loop.one_of(
        "x += sum(series(x, w));",
        f"x += sum(Words(w, slow(x))) + slow({kind}{{x}}.x);",
        f"{EACH} x += slow({kind}{{{loop.word()}}}.x);",
        f"{{ {kind} guard{{x}}; {EACH} guard.x += {loop.value()};\n"
        f"if (guard.x % 41 == 0) {loop.one_of('break', 'continue', 'return')};\nx = guard.x; }}",
        f"{{ auto own = std::make_unique<u32[]>(w + 1); {EACH} own[j] = {loop.value()};\n"
        "x += own[x % (w + 1)]; }",
    )


def push_back(loop: Loop) -> str:
    outer, work = outer_vector(loop, loop.rng.choice((0, 0, 5))), f"x += {loop.value()};"
    loop.before.append(loop.seldom(f"{outer}.reserve(50);"))
    step = loop.one_of(
        f"{EACH} {work}\n{outer}.push_back(x);",
        f"{EACH} {work}\nif (x % 3 == 0) {outer}.emplace_back(x);",
        f"{EACH} {{ {work} if (x % 5 == 0) {outer}.push_back(x); }}",
    )
    seen = loop.seldom(
        f"if (!{outer}.empty()) x += {outer}[x % {outer}.size()];",
        f"if (!{outer}.empty()) {outer}.push_back({outer}.front());",
        f"if (!{outer}.empty() && x % 4 == 0) {outer}.pop_back();",
        f"if ({outer}.size() > 30) break;",
    )
    return f"{step}\n{seen}"


def throwing(loop: Loop) -> str:
    """Work that may throw, with effects on both sides of the throw."""
    loop.may_throw = True
    is_bad = loop.one_of("i == stop", "i == stop && j == w / 2", "slow(x) % 1500 == 0")
    if loop.rng.random() < 0.5:
        outer = outer_vector(loop, 96)
        call = loop.one_of(
            f"x += slow({outer}.at({is_bad} ? 96 + j : x % 96));",
            f"{outer}.at(i + {loop.number(0, 0, 1, 50)}) += {loop.value()};",
        )
    else:
        call = loop.one_of(
            f"x += checked({loop.word()}, {is_bad});",
            f"x += checked_apart(x, {is_bad});",
            f"x += slow(Words(4, x).at({is_bad} ? 4 : j % 4));",
        )
    guard = loop.one_of("", "", "Logged guard{x};", "Noisy guard{x};", "Words held(w, x);")
    effect = loop.one_of("", "grid[i][j] += x;", "out[i] += j;")
    return f"{{ {guard} {EACH} {{ {effect} {call} }} }}"


def caught_inside(loop: Loop) -> str:
    reaction = loop.one_of("x = 7;", "continue;", "break;", "bins[5]++; throw;")
    handlers = loop.one_of(
        HANDLERS,
        f"catch (...) {{ {reaction} }}",
        f"catch (...) {{ {reaction} }}",
        f"catch (...) {{ {reaction} }}",
        f"catch (const std::exception &) {{ {reaction} }}",
    )
    return f"try {throwing(loop)}\n{handlers}"


def local_string(loop: Loop) -> str:
    """Lengths lie on both sides of what a string holds without the heap."""
    fill = loop.one_of(
        f"std::string s; {EACH} s += char('a' + {loop.value()} % 26);",
        f"std::string s(x % 30 + 1, 'a'); {EACH} s[j % s.size()] = 'a' + {loop.value()} % 26;",
        f"std::string s(w + x % 3, 'a'); char *c = s.data(); {EACH} c[j] += {loop.value()} % 26;",
        f"{EACH} x += {loop.value()};\nstd::string s(x % 30, 'a' + x % 26);",
        f"{EACH} x += {loop.value()};\nstd::string s = std::to_string(x);",
        "std::string s = lines[i]; s = s.substr(x % 4) + std::to_string(slow(x));",
        'std::string s = std::to_string(slow(x)) + "," + std::to_string(i);',
    )
    outer = loop.name()
    loop.before.append(f"std::string {outer};")
    loop.after.append(f"puts({outer}.c_str());")
    use = loop.seldom(
        f"{outer} += s;",
        f"if (s > {outer}) {outer} = s;",
        f"if (i == stop) {outer}.swap(s);",
        "puts(s.c_str());",
        'if (s.find("ab") != s.npos) break;',
    )
    return f"{{ {fill}\n{use}\nfor (char c : s) x = slow(x + c); }}"


def virtual_call(loop: Loop) -> str:
    """A call whose target is unknown leaves a network, so half of these make it rare."""
    shapes = loop.made("Shapes &", "make_shapes", "show", MOMENTS, MOMENTS)
    method = loop.one_of("measure", "advance")
    step = loop.one_of(
        f"{EACH} x += {shapes}[i]->{method}(x);",
        f"{EACH} x += {shapes}[{loop.one_of('0', 'j', 'x % ROWS')}]->measure(x);",
        f"for (int k = 0; k < across; k++) {EACH} x += {shapes}[k]->advance(x);",
        f"{{ Ring ring; Shape plain, &own = x & 1 ? ring : plain;\n{EACH} x += own.{method}(x); }}",
    )
    if loop.rng.random() < 0.5:
        rare = loop.one_of("i == stop", "x % 29 == 0")
        work = f"{EACH} x += {loop.value()}{loop.one_of('', ' + bins[4]')};"
        step = f"{work}\nif (__builtin_expect({rare}, 0)) {step}"
    return f"{step}\n{loop.seldom(f'if (i == stop) {shapes}[(i + 1) % ROWS] = new Tally;')}"


CONSTRUCTS: Constructs = {
    "local vector": local_vector,
    "temporary": temporary,
    "push_back": push_back,
    "throw caught outside": throwing,
    "throw caught inside": caught_inside,
    "local string": local_string,
    "virtual call": virtual_call,
}
