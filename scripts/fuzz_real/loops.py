"""The host's loop or sequence of nests, which adds its results to `total`."""

from dataclasses import replace

from fuzz_real import accesses, callees, exits, links, streams
from fuzz_real.accesses import Role, Use
from fuzz_real.layouts import plain, two_stages
from fuzz_real.objects import Object
from fuzz_real.routes import travel
from fuzz_real.source import Scope, Source, Theme

# When in an iteration each role's statements come, from 0 to 1.
TIMES = {
    Role.INPUT: (0.1, 0.5),
    Role.SCRATCH: (0.3, 0.7),
    Role.STATE: (0.2, 0.9),
    Role.OUTPUT: (0.6, 0.9),
}


class Iteration:
    """Statements, each with the time at which it comes."""

    def __init__(self, s: Source) -> None:
        self.s = s
        self.timed: list[tuple[float, str]] = []

    def add(self, earliest: float, latest: float, *in_order: str) -> None:
        times = sorted(self.s.rng.uniform(earliest, latest) for _ in in_order)
        self.timed += zip(times, in_order, strict=True)

    def text(self) -> str:
        return "\n".join(statement for _, statement in sorted(self.timed, key=lambda it: it[0]))


def swapping(s: Source, scope: Scope, uses: list[Use], iteration: Iteration) -> list[Use]:
    """Two of the objects change places in each iteration."""
    first, second, *others = s.rng.sample(uses, len(uses))
    scope.add(f"{s.word} *front = {first.object.words}, *back = {second.object.words};")
    iteration.add(1, 1, f"{{ {s.word} *was = front; front = back; back = was; }}")
    layout = plain(s)
    front, back = Object(layout, "front"), Object(layout, "back")
    return [replace(first, object=front), replace(second, object=back), *others]


def rerouted(s: Source, use: Use) -> str:
    """The address travels in each iteration."""
    scope = Scope()
    scope.add(*accesses.statements(s, Use(use.role, travel(s, scope, use.object))))
    return f"{{\n{scope.text()}\n}}"


def add_use(s: Source, use: Use, iteration: Iteration) -> None:
    if s.wants(Theme.CALLEES, 0.3):
        steps = [callees.stage(s, use)]
    elif s.wants(Theme.POINTERS, 0.08):
        steps = [rerouted(s, use)]
    else:
        steps = accesses.statements(s, use)
    iteration.add(*TIMES[use.role], *steps)


def add_calls(s: Source, uses: list[Use], iteration: Iteration) -> None:
    if s.wants(Theme.CALLEES, 0.8):
        iteration.add(0.2, 0.8, callees.stage(s, None) if s.chance(0.8) else callees.own_scratch(s))
    if s.wants(Theme.CALLEES, 0.3):
        call = s.one_of(callees.rare_call, callees.recursive_fold)
        iteration.add(0.5, 1, call(s, s.one_of(*uses).object))
    if s.chance(0.06):
        real = s.one_of("sqrt(@ - 20)", "exp(@ * 0.73)", "log(@)", "pow(@, lag * 0.5)", "sin(@)")
        real = real.replace("@", "(x % 1000 * 1.0)")
        iteration.add(0.2, 0.8, f'printf("%a\\n", fmax({real}, -9));')


def loop(s: Source, scope: Scope, uses: list[Use], returns: str) -> None:
    iteration, condition = Iteration(s), "i < n"
    if len(uses) > 1 and s.wants(Theme.POINTERS, 0.1):
        uses = swapping(s, scope, uses, iteration)
    for use in uses:
        add_use(s, use, iteration)
    if s.wants(Theme.POINTERS, 0.15):
        word, step = links.linked_word(s, scope, s.one_of(*uses).object)
        iteration.add(0.1, 0.9, s.one_of(f"x += {word};", f"{word} += x;"), step)
    iteration.add(0.1, 0.6, f"x = {s.work}(x);")
    add_calls(s, uses, iteration)
    if s.wants(Theme.LAYOUTS, 0.15):
        iteration.add(0.1, 0.9, *two_stages(s))
    if s.wants(Theme.EXITS, 0.9):
        leaving = exits.choose_exit(s, returns)
        iteration.add(0.5, 1, leaving.statement)
        iteration.add(0, 0.3, exits.hazard(s, leaving.last) if s.chance(0.6) else "")
    if s.wants(Theme.STREAMS, 0.7):
        iteration.add(0, 0.2, streams.read(s))
        condition += f" && {streams.more_input(s)}" if s.chance(0.35) else ""
    for _ in range(2):
        iteration.add(0.7, 1, streams.write(s) if s.wants(Theme.STREAMS, 0.7) else "")
    # A loop that gains much needs no networks for its inner loops, which would take long to build.
    last = "labour" if s.work == "toil" and s.chance(0.9) else s.one_of("", s.work)
    iteration.add(1, 1, f"total = total * 7 + {last}(x);")
    scope.add(
        f"for (int i = 0; {condition}; i++) {{ // MAIN", "u32 x = i + depth;", iteration.text(), "}"
    )


def nests(s: Source, scope: Scope, uses: list[Use]) -> None:
    """Image kernels on `n` rows of `w` words. Each reads frames that came before it."""
    ordered = sorted(uses, key=lambda use: use.role.value)
    frames = [use.object.words for use in ordered if use.role == Role.INPUT]
    for use in ordered[len(frames) :]:
        row = s.one_of("y", "y", "(y ? y - 1 : 0)")
        taps = [f"{frames[-1]}[{row} * w + x]"] if frames else []
        taps += [f"{s.one_of(*frames)}[y * w + x]"] if len(frames) > 1 and s.chance(0.5) else []
        head = "for (int y = 0; y < n; y++) // MAIN\nfor (int x = 0; x < w; x++)"
        scope.add(f"{head} {use.object.words}[y * w + x] = churn({' ^ '.join([*taps, 'x'])});")
        frames.append(use.object.words)
