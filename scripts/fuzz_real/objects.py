"""Objects in static, automatic and allocated storage, and ways to show what they hold."""

from dataclasses import dataclass

from fuzz_real.layouts import Layout
from fuzz_real.source import Scope, Source

ARENA_PIECES = 4  # no scope creates more objects


@dataclass(frozen=True)
class Object:
    layout: Layout
    address: str
    is_constant: bool = False  # the linker knows the address

    def spell(self, part: str) -> str:
        return part.replace("@", self.address)

    @property
    def words(self) -> str:
        return self.spell(self.layout.words)


def variable(layout: Layout, name: str, *, is_constant: bool = False) -> Object:
    return Object(layout, name if layout.is_plain else f"(&{name})", is_constant)


def randomise(s: Source, made: Object) -> str:
    return f"memcpy({made.address}, noise + {s.rng.randrange(64)}, {made.layout.bytes});"


def static(s: Source, layout: Layout) -> Object:
    assert layout.variable
    is_per_thread = s.chance(0.05)
    name = s.variable("table", f"{'_Thread_local ' if is_per_thread else ''}{layout.variable}")
    made = variable(layout, name, is_constant=not is_per_thread)
    s.start.append(randomise(s, made))
    return made


def automatic(s: Source, scope: Scope, layout: Layout) -> Object:
    name = s.local("local")
    made = variable(layout, name)
    declaration = f"{layout.variable} {name}"
    scope.add(s.one_of(f"{declaration} = {{0}};", f"{declaration}; {randomise(s, made)}"))
    return made


def allocated(s: Source, scope: Scope, layout: Layout, *, is_freed: bool = True) -> Object:
    name, size = s.local("heap"), layout.bytes
    made = Object(layout, name)
    if s.chance(0.15):
        body = f"void *made = calloc(1, {size});\nif (!made) abort();\nreturn made;"
        scope.add(f"{layout.pointer}{name} = {s.function('create', 'void *', '', body)}();")
    elif s.chance(0.4):
        scope.add(f"{layout.pointer}{name} = calloc(1, {size});")
    else:
        call = f"realloc(malloc(8), {size})" if s.chance(0.1) else f"malloc({size})"
        scope.add(f"{layout.pointer}{name} = {call};", randomise(s, made))
    if is_freed:
        scope.cleanup.append(f"free({name});")
    return made


def carved(s: Source, scope: Scope, layout: Layout) -> Object:
    """The next piece of the scope's arena."""
    if not scope.has_arena:
        scope.add(f"char *arena = calloc({ARENA_PIECES}, {s.size + 128} * 16), *unused = arena;")
        scope.cleanup.append("free(arena);")
        scope.has_arena = True
    name = s.local("piece")
    scope.add(f"{layout.pointer}{name} = (void *)unused; unused += ({layout.bytes} + 7) & ~7;")
    return Object(layout, name)


def create(s: Source, scope: Scope, layout: Layout) -> Object:
    if s.chance(0.7 if scope.has_arena else 0.05):
        return carved(s, scope, layout)
    if not layout.variable or s.chance(0.35):
        return allocated(s, scope, layout)
    return (
        static(s, layout) if scope.is_outermost and s.chance(0.6) else automatic(s, scope, layout)
    )


def show(s: Source, shown: Object) -> str:
    if s.chance(0.7):
        return f"fwrite({shown.words}, sizeof({s.word}), {s.size}, stdout);"
    index = s.one_of("0", "1", "zero + 5", str(s.size - 1))
    return f'printf("%x\\n", (u32){shown.words}[{index}]);'
