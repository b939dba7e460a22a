"""The host and its callers: where each object comes from, and who reads it afterwards."""

from dataclasses import dataclass

from fuzz_real import loops, objects
from fuzz_real.accesses import Role, Use
from fuzz_real.files import WORDS
from fuzz_real.layouts import Layout, choose_layout
from fuzz_real.objects import Object
from fuzz_real.routes import Holder, travel
from fuzz_real.source import Scope, Source, Theme


@dataclass(frozen=True)
class Parameter:
    name: str
    role: Role
    usual: Object  # what the first call passes
    inside: Object  # what the host calls it
    holder: Holder | None  # if the pointer arrives in one
    is_roundabout: bool  # callers send the pointer on a route first

    @property
    def declaration(self) -> str:
        return (f"{self.holder.type} *" if self.holder else self.usual.layout.pointer) + self.name

    def accepts(self, offered: Object) -> bool:
        return self.usual.layout.is_plain or self.usual.layout == offered.layout

    def argument(self, s: Source, scope: Scope, passed: Object) -> str:
        if passed.layout != self.usual.layout:
            passed = Object(self.usual.layout, passed.words)
        if self.is_roundabout:
            passed = travel(s, scope, passed)
        return self.holder.holding(scope, passed) if self.holder else passed.address


class Host:
    def __init__(self, s: Source, caller: Scope) -> None:
        self.s, self.caller, self.scope = s, caller, Scope()
        self.name = s.name("host")
        self.parameters: list[Parameter] = []
        self.uses: list[Use] = []
        self.own: list[Object] = []  # made anew by each call
        self.outer: dict[Object, Object] = {}  # the caller's objects, by the host's names for them
        self.returned: Object | None = None
        self.recurses = s.wants(Theme.LIFETIMES, 0.8)
        common = choose_layout(s) if s.wants(Theme.LIFETIMES, 0.8) else None
        for role in self.roles():
            self.uses.append(Use(role, self.obtain(role, common or choose_layout(s))))
        if s.wants(Theme.POINTERS, 0.85):
            self.add_alias()
        uses_them_early = self.scope.lines or any(it.holder for it in self.parameters)
        self.takes_nulls = self.recurses and not uses_them_early and s.chance(0.35)

    def roles(self) -> list[Role]:
        s = self.s
        if s.has_nests:
            return [Role.INPUT, Role.SCRATCH, Role.OUTPUT]
        if Theme.LIFETIMES in s.themes:
            return [Role.SCRATCH, Role.INPUT, *([Role.OUTPUT] if s.chance(0.15) else [])]
        written = s.one_of(Role.SCRATCH, Role.SCRATCH, Role.OUTPUT, Role.STATE)
        return [written, *s.rng.sample(list(Role), s.one_of(0, 0, 1))]

    def obtain(self, role: Role, layout: Layout) -> Object:
        s = self.s
        is_own = role == Role.SCRATCH and s.chance(0.5 if Theme.LIFETIMES in s.themes else 0.2)
        if is_own:
            if not self.returned and s.wants(Theme.LIFETIMES, 0.2 if self.recurses else 0.9):
                self.returned = objects.allocated(s, self.scope, layout, is_freed=False)
                self.own.append(self.returned)
            else:
                self.own.append(objects.create(s, self.scope, layout))
            return self.own[-1]
        if layout.variable and s.chance(0.1 if Theme.LIFETIMES in s.themes else 0.55):
            inside = made = objects.static(s, layout)
        else:
            made = objects.create(s, self.caller, layout)
            inside = self.add_parameter(role, made, is_disguised=s.wants(Theme.POINTERS, 0.15))
        self.outer[inside] = made
        return inside

    def add_parameter(self, role: Role, usual: Object, *, is_disguised: bool) -> Object:
        s, name = self.s, self.s.local("p")
        holder = Holder(s, usual) if is_disguised and s.chance(0.5) else None
        address = holder.content(name) if holder else name
        if holder and (holder.slot.unpack or s.chance(0.5)):
            loaded = s.local("loaded")
            self.scope.add(f"{usual.layout.pointer}{loaded} = {address};")
            address = loaded
        inside = Object(usual.layout, address)
        is_roundabout = is_disguised and not holder
        self.parameters.append(Parameter(name, role, usual, inside, holder, is_roundabout))
        return inside

    def add_alias(self) -> None:
        """A second way to an object that the loop writes."""
        s = self.s
        target = s.one_of(*(use.object for use in self.uses if use.role != Role.INPUT))
        role = s.one_of(Role.INPUT, Role.INPUT, Role.INPUT, Role.STATE, Role.OUTPUT)
        if target in self.outer and s.chance(0.6):
            alias = self.add_parameter(role, self.outer[target], is_disguised=True)
        else:
            alias = travel(s, self.scope, target)
        self.uses.append(Use(role, alias))

    @property
    def result(self) -> str:
        return self.returned.layout.pointer if self.returned else "void"

    @property
    def signature(self) -> str:
        return ", ".join([*(parameter.declaration for parameter in self.parameters), self.s.sizes])

    def call(
        self, scope: Scope, passed: list[Object], new: list[Object], sizes: str, is_direct: bool
    ) -> str:
        """Each of `new` takes the place of one of `passed`, and two of those may be swapped."""
        s, passed = self.s, list(passed)
        for offered in new:
            places = [k for k, it in enumerate(self.parameters) if it.accepts(offered)]
            # What a call has made is mostly there to be read, and anything else to be filled.
            is_input = offered in self.own or scope.is_outermost
            apt = [k for k in places if (self.parameters[k].role == Role.INPUT) == is_input]
            places = apt if apt and s.chance(0.9) else places
            if places:
                passed[s.one_of(*places)] = offered
        if len(passed) > 1 and s.chance(0.15):
            a, b = s.rng.sample(range(len(passed)), 2)
            if self.parameters[a].accepts(passed[b]) and self.parameters[b].accepts(passed[a]):
                passed[a], passed[b] = passed[b], passed[a]
        pairs = zip(self.parameters, passed, strict=True)
        arguments = [parameter.argument(s, scope, it) for parameter, it in pairs]
        return f"{self.name if is_direct else self.indirectly()}({', '.join([*arguments, sizes])})"

    def indirectly(self) -> str:
        s = self.s
        if s.chance(0.2):
            names = [parameter.name for parameter in self.parameters] + ["n, w, lag, depth"]
            body = f"{'return ' if self.returned else ''}{self.name}({', '.join(names)});"
            return s.function("forward", self.result, self.signature, body)
        methods = s.typedef(
            "methods", self.result, f"(*{s.one_of('', 'const ')}{{}}[2])({self.signature})"
        )
        leaf = s.function("leaf", self.result, self.signature, "return 0;" if self.returned else "")
        return f"{s.variable('methods', methods, f'{{{self.name}, {leaf}}}')}[zero]"

    def spare(self, scope: Scope, layout: Layout) -> Object:
        is_automatic = layout.variable and self.s.chance(0.85)
        return (objects.automatic if is_automatic else objects.allocated)(self.s, scope, layout)

    def with_own_workspace(self, returns: str) -> str:
        """As in `solve(NULL)`, which makes what it was not given and calls itself."""
        s, scope = self.s, Scope()
        made = [self.spare(scope, parameter.usual.layout) for parameter in self.parameters]
        scope.add(self.call(scope, made, [], "n, w, lag, 0", s.chance(0.2)) + ";")
        scope.add(*(objects.show(s, it) for it in made))
        return f"if (depth) {{\n{scope.text()}\n{returns}}}"

    def recursion(self, returns: str) -> str:
        """The deeper call works on this one's objects, which may then be shown."""
        s, scope, new = self.s, Scope(), list(self.own)
        if self.parameters and (not new or s.chance(0.1)):
            new.append(self.spare(scope, s.one_of(*self.parameters).usual.layout))
        passed = [parameter.inside for parameter in self.parameters]
        call = self.call(scope, passed, new, "n, w, lag, depth - 1", s.chance(0.3))
        scope.add(f"free({call});" if self.returned else f"{call};")
        scope.add(*(objects.show(s, it) for it in new if s.chance(0.1 if it in self.own else 0.9)))
        return f"if (depth) {{\n{scope.text()}\n{returns}}}"

    def define(self) -> None:
        s, scope = self.s, self.scope
        returns = f"return {self.returned.address};" if self.returned else "return;"
        recurses_first = self.recurses and s.chance(0.1 if self.own else 0.85)
        scope.add("u32 total = 0;")
        if self.takes_nulls:
            scope.add(self.with_own_workspace(returns))
        elif recurses_first:
            scope.add(self.recursion(s.one_of("", returns)))
        if s.has_nests:
            loops.nests(s, scope, self.uses)
        else:
            loops.loop(s, scope, self.uses, returns)
        scope.add("done:", 'printf("%x\\n", total);')
        scope.add(*(objects.show(s, it) for it in self.own if s.chance(0.1)))
        if self.recurses and not (recurses_first or self.takes_nulls):
            scope.add(self.recursion(""))
        how = "NOINLINE" if s.chance(0.85) or self.returned or self.recurses else ""
        s.define(self.name, self.result, self.signature, f"{scope.text()}\n{returns}", how)


def sizes(s: Source, depth: int) -> str:
    """The compiler may or may not know them."""
    if s.has_nests:
        n, w = s.one_of((24, 20), (40, 12), (30, 9))
    else:
        n, w = s.one_of(WORDS - 2, WORDS - 2, 40, 33), s.one_of(WORDS, WORDS, 37, 21)
    numbers = (n, w, s.one_of(1, 1, 1, 2))
    return ", ".join(
        [*(f"{it}{' + zero' if s.chance(0.8) else ''}" for it in numbers), f"{depth} + zero"]
    )


def write_program(s: Source) -> None:
    scope = Scope(is_outermost=True)
    host = Host(s, scope)
    host.define()
    usual, new = [parameter.usual for parameter in host.parameters], list[Object]()
    if host.takes_nulls:
        scope.add(f"{host.name}({'NULL, ' * len(usual)}{sizes(s, 1)});")
    for _ in range(0 if host.takes_nulls else 2 if host.returned or s.chance(0.15) else 1):
        depth = s.one_of(1, 1, 2) if host.recurses else 0
        call = host.call(scope, usual, new, sizes(s, depth), s.chance(0.9))
        if host.returned:
            new = [Object(host.returned.layout, s.local("result"))]
            scope.add(f"{host.result}{new[0].address} = {call};")
            scope.cleanup.append(f"free({new[0].address});")
        else:
            scope.add(f"{call};")
    for use in host.uses:
        odds = {Role.INPUT: 0, Role.SCRATCH: 0.2, Role.STATE: 0.5, Role.OUTPUT: 0.95}[use.role]
        if use.object in host.outer and s.chance(odds):
            scope.add(objects.show(s, host.outer[use.object]))
    if Theme.STREAMS in s.themes:
        scope.add('printf("%d %d\\n", feof(stdin), getchar());')
    # Under -fno-math-errno, libm's calls may be moved or dropped whatever they do to errno.
    error = 'printf("%d\\n", math_errhandling & MATH_ERRNO ? errno : 0);'
    body = "\n".join([*s.start, "errno = 0;", scope.text(), error])
    s.define(f"program_{s.seed}", "void", "", body, "NOINLINE")
