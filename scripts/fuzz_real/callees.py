"""Calls from an iteration: stages with buffers of their own, and rare calls that look at them."""

from fuzz_real import accesses
from fuzz_real.accesses import Role, Use
from fuzz_real.layouts import choose_layout, plain
from fuzz_real.objects import Object, allocated, automatic
from fuzz_real.source import Scope, Source


def rare_call(s: Source, seen: Object) -> str:
    """A call that no task can make, and that reads the object."""
    show = f"fwrite(words, sizeof({s.word}), 20, stdout);"
    parameter = f"const {s.word} *words"
    if s.chance(0.5):
        body = (
            f"va_list rest;\nva_start(rest, format);\n{parameter} = va_arg(rest, {s.word} *);\n"
            f"{show}\nvprintf(format, rest);\nva_end(rest);"
        )
        note = s.function("note", "void", "const char *format, ...", body)
        call = f'{note}("%d\\n", {seen.words}, i)'
    else:
        end = s.one_of("exit(3);", "fflush(NULL), _exit(4);", "getppid();", '__asm__ volatile("");')
        call = f"{s.function('complain', 'void', parameter, show + end)}({seen.words})"
    return f"if ({s.one_of('i % 8 == 7', 'i == 9', 'x % 16 == 3')}) {call};"


def own_scratch(s: Source) -> str:
    """A block with a buffer that lives no longer."""
    scope, layout = Scope(), choose_layout(s)
    if layout.variable and s.chance(0.8):
        # Not initialised, as such buffers seldom are, so only what was filled is read.
        name = s.local("scratch")
        scope.add(f"{layout.variable} {name};")
        own = Object(layout, name if layout.is_plain else f"(&{name})")
        scope.add(accesses.sweep(s, own.words, "@ = x + k * i;", "20"))
        scope.add(accesses.fold(s, own.words, "20"))
    else:
        own = (automatic if layout.variable and s.chance(0.5) else allocated)(s, scope, layout)
        scope.add(*accesses.statements(s, Use(Role.SCRATCH, own)))
    scope.add(f"x = {s.work}(x);", rare_call(s, own) if s.chance(0.6) else "")
    return f"{{\n{scope.text()}\n}}"


def stage(s: Source, use: Use | None) -> str:
    """Moves the work on one object, or on a buffer of its own, into a function."""
    parameters, arguments = f"u32 x, int i, {s.sizes}", "x, i, n, w, lag, depth"
    if use:
        layout = s.one_of(use.object.layout, plain(s))
        parameters += f", {layout.pointer}it"
        arguments += f", {use.object.words if layout.is_plain else use.object.address}"
        body = "\n".join(accesses.statements(s, Use(use.role, Object(layout, "it"))))
    else:
        body = own_scratch(s)
    function = s.function("stage", "u32", parameters, f"{body}\nreturn x;")
    if s.chance(0.25):
        other = s.function("bypass", "u32", parameters, "return x + i;")
        methods = s.typedef("methods", "u32", f"(*{{}}[2])({parameters})")
        table = s.variable("methods", methods, f"{{{function}, {other}}}")
        function = f"{table}[{s.one_of('i % 4 == 3', 'lag > 2')}]"
    return f"x = {function}({arguments});"


def recursive_fold(s: Source, read: Object) -> str:
    name = s.name("fold")
    body = f"return count ? mix({name}(words, count - 1)) + words[count - 1] : 7;"
    s.define(name, "u32", f"const {s.word} *words, int count", body, "")
    return f"x += {name}({read.words}, w);"
