"""The routes by which an address travels: through calls, and through memory in many disguises."""

from dataclasses import dataclass

from fuzz_real.objects import Object
from fuzz_real.source import Scope, Source


@dataclass(frozen=True)
class Slot:
    """A member that can hold a pointer. `@` is the member, and `$` the pointer."""

    declaration: str
    put: str
    get: str = "@"
    unpack: str = ""  # statements that set `found`, where no expression will do
    move: str = ""  # copies @ to #, if not as a whole


def as_pointer(s: Source, pointer: str) -> Slot:
    return s.one_of(
        Slot(f"{pointer}@", "@ = $;"),
        Slot(f"{pointer}@[3]", "@[1] = @[2] = $;", s.one_of("@[1]", "@[2]")),
        Slot("char *@", "@ = (char *)$ + 48;", "(@ - 48)"),
    )


def as_structure(s: Source, pointer: str) -> Slot:
    """LLVM copies a structure of one pointer as an integer."""
    view = s.structure("view", [f"{pointer}at", *s.one_of([], [], [], ["long count"])])
    return Slot(f"{view} @", f"{{ STATIC const {view} usual = {{$}}; @ = usual; }}", "@.at")


def as_number(s: Source, _pointer: str) -> Slot:
    return s.one_of(
        Slot("uintptr_t @", "@ = (uintptr_t)$;"),
        Slot("intptr_t @", "@ = (uintptr_t)$ - (uintptr_t)&stdin;", "((uintptr_t)&stdin + @)"),
        Slot("intptr_t @", "@ = (uintptr_t)stdin - (uintptr_t)$;", "((uintptr_t)stdin - @)"),
        Slot("uintptr_t @", "@ = ~(uintptr_t)$;", "~@"),
        Slot("double @", "@ = (uintptr_t)$;", "(uintptr_t)@"),
        Slot("intptr_t @", "@ = (uintptr_t)$ - (uintptr_t)stderr;", "((uintptr_t)stderr + @)"),
        Slot(
            "u32 @[2]",
            "@[0] = (uintptr_t)$, @[1] = (u64)(uintptr_t)$ >> 32;",
            "(uintptr_t)((u64)@[1] << 32 | @[0])",
        ),
    )


def as_union(s: Source, pointer: str) -> Slot:
    """A value of an interpreter, which may be copied as any of its members."""
    members = [f"{pointer}at", "uintptr_t bits", "double real", "u32 parts[2]"]
    s.rng.shuffle(members)
    moves = (
        "#.real = @.real;",
        "#.bits = @.bits;",
        "#.parts[0] = @.parts[0], #.parts[1] = @.parts[1];",
    )
    return Slot(
        f"{s.structure('value', members, 'union')} @",
        s.one_of("@.at = $;", "@.at = $;", "@.at = $;", "@.bits = (uintptr_t)$;"),
        s.one_of("@.at", "@.at", "@.at", "@.bits"),
        move=s.one_of(moves[0], *moves),
    )


def as_bytes(s: Source, _pointer: str) -> Slot:
    return Slot(
        s.one_of("u8 @[8]", "double @", "u64 @"),
        "{ void *held = $; memcpy(&@, &held, sizeof held); }",
        unpack="memcpy(&found, &@, sizeof found);",
    )


def as_text(s: Source, _pointer: str) -> Slot:
    put = s.one_of('snprintf(@, 24, "%p", (void *)$);', 'sprintf(@, "%p", (void *)$);')
    unpack = s.one_of('sscanf(@, "%p", &found);', "found = (void *)strtoul(@, NULL, 16);")
    return Slot("char @[24]", put, unpack=unpack, move="strcpy(#, @);")


class Holder:
    """A structure with a slot, and the code to store and load the pointer in it."""

    def __init__(self, s: Source, like: Object) -> None:
        pointer = like.layout.pointer
        kinds = (
            as_pointer,
            *[as_structure] * (5 if like.is_constant else 1),
            as_number,
            as_number,
            as_union,
            as_union,
            as_bytes,
            as_text,
        )
        self.s, self.pointer, self.slot = s, pointer, s.one_of(*kinds)(s, pointer)
        others = s.rng.sample(["int count", "void *user", "double gain"], s.rng.randint(0, 2))
        members = [self.slot.declaration.replace("@", "slot"), *others]
        s.rng.shuffle(members)
        self.type = s.structure("holder", members)

    def empty(self, scope: Scope) -> str:
        s, name = self.s, self.s.local("holder")
        if scope.is_outermost and s.chance(0.3):
            return f"(&{s.variable('holder', self.type)})"
        if s.chance(0.6):
            scope.add(f"{self.type} {name} = {{0}};")
            return f"(&{name})"
        scope.add(f"{self.type} *{name} = calloc(1, sizeof *{name});")
        scope.cleanup.append(f"free({name});")
        return name

    def holding(self, scope: Scope, held: Object) -> str:
        """Returns a pointer to a new holder."""
        s, holder = self.s, self.empty(scope)

        def put(to: str, address: str) -> str:
            storage = "static " if held.is_constant and address == held.address else ""
            text = self.slot.put.replace("STATIC ", storage)
            return text.replace("@", f"{to}->slot").replace("$", address)

        if held.is_constant and s.chance(0.8):
            init = s.function("init", "void", f"{self.type} *to", put("to", held.address))
            scope.add(f"{init}({holder});")
        elif s.chance(0.6):
            init = s.function("init", "void", f"{self.type} *to, {self.pointer}at", put("to", "at"))
            scope.add(f"{init}({holder}, {held.address});")
        else:
            scope.add(put(holder, held.address))
        return self.copied(scope, holder) if s.chance(0.8 if self.slot.move else 0.3) else holder

    def copied(self, scope: Scope, holder: str) -> str:
        s, copy = self.s, self.empty(scope)
        body = s.one_of(
            "*to = *from;",
            "memmove(to, from, sizeof *to);",
            "for (size_t k = 0; k < sizeof *to; k++) ((char *)to)[k] = ((char *)from)[k];",
            "int ends[2];\nif (pipe(ends)) abort();\n"
            "write(ends[1], from, sizeof *to), read(ends[0], to, sizeof *to);\n"
            "close(ends[0]), close(ends[1]);",
        )
        if self.slot.move and s.chance(0.8):
            body = self.slot.move.replace("@", "from->slot").replace("#", "to->slot")
        function = s.function("copy", "void", f"{self.type} *to, {self.type} *from", body)
        scope.add(f"{function}({copy}, {holder});")
        return copy

    def content(self, holder: str) -> str:
        """An expression without side effects."""
        if not self.slot.unpack:
            return f"(({self.pointer}){self.slot.get.replace('@', f'{holder}->slot')})"
        body = f"void *found;\n{self.slot.unpack.replace('@', 'from->slot')}\nreturn found;"
        return f"{self.s.function('unpack', self.pointer, f'{self.type} *from', body)}({holder})"


def through_call(s: Source, moved: Object) -> str:
    pointer, address = moved.layout.pointer, moved.address
    if s.chance(0.35):
        body = (
            "va_list rest;\nva_start(rest, skipped);\nwhile (skipped--) va_arg(rest, double);\n"
            f"{pointer}found = va_arg(rest, {pointer});\nva_end(rest);\nreturn found;"
        )
        return f"{s.function('last', pointer, 'int skipped, ...', body)}(1, 0.5, {address})"
    if s.chance(0.4):
        span = s.structure("span", [f"{pointer}at", f"long sizes[{s.one_of(1, 4)}]"])
        return (
            f"{s.function('wrap', span, f'{pointer}at', f'return ({span}){{at}};')}({address}).at"
        )
    same = s.function("same", pointer, f"{pointer}at", "return at;")
    return f"{s.one_of(same, f'(zero ? NULL : {same})')}({address})"


def through_arithmetic(s: Source, moved: Object) -> str:
    address = moved.address
    if moved.layout.words.startswith("@->") and s.chance(0.6):
        member = f"offsetof(__typeof__(*{address}), {moved.layout.words.removeprefix('@->')})"
        return f"({moved.layout.pointer})((char *){moved.words} - {member})"
    changed = s.one_of(
        f"((char *){address} + 48 - (zero + 48))",
        f"((uintptr_t){address} + zero)",
        f"(zero ? NULL : {address})",
        f"memmove({address}, {address}, zero)",
    )
    return f"({moved.layout.pointer}){changed}"


def travel(s: Source, scope: Scope, moved: Object) -> Object:
    """The same object under a new name, after one step or more."""
    pointer, name = moved.layout.pointer, s.local("alias")
    if s.chance(0.75):
        holder = Holder(s, moved)
        value = holder.content(holder.holding(scope, moved))
    else:
        value = s.one_of(through_call, through_arithmetic)(s, moved)
    scope.add(f"{pointer}{name} = {value};")
    arrived = Object(moved.layout, name)
    return travel(s, scope, arrived) if s.chance(0.15) else arrived
