"""One program: a function around the loop, and a caller that enters it with several inputs."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

EACH = "for (int j = 0; j < w; j++)"
NEVER = 1000
MOMENTS = (NEVER, NEVER, NEVER, 1, 50, 95)
ENTRIES = 3
HANDLERS = """\
catch (const std::exception &error) { puts(error.what()); }
catch (u32 number) { printf("caught %x\\n", number); }"""


@dataclass(frozen=True)
class Parameter:
    kind: str
    name: str
    draw: Callable[[], str]  # an argument for one entry


class Loop:
    """`i` counts the rows, `j` a row's words, and `x` is the result of the work so far.

    `stop` is an iteration in which something rare may happen. `goto done` leaves the loop.
    """

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.rng = random.Random(seed)
        self.names = 0
        self.globals: list[str] = []
        self.parameters: list[Parameter] = []
        self.before: list[str] = []
        self.after: list[str] = []
        self.shown: list[str] = []  # by the caller, so also after a return or a throw
        self.needs_files = False
        self.may_throw = False

    def one_of(self, *choices: str) -> str:
        return self.rng.choice(choices)

    def seldom(self, *choices: str) -> str:
        return self.one_of(*choices) if self.rng.random() < 0.3 else ""

    def name(self) -> str:
        self.names += 1
        return f"v{self.seed}_{self.names}"

    def variable(self, kind: str, start: str) -> str:
        name = self.name()
        self.before.append(f"{kind} {name} = {start};")
        self.after.append(f'printf("%a\\n", (double){name});')
        return name

    def parameter(self, kind: str, draw: Callable[[], str]) -> str:
        """The caller has a variable of the same name."""
        name = self.name()
        self.parameters.append(Parameter(kind, name, draw))
        return name

    def number(self, *choices: int) -> str:
        """A constant, or a value that differs from entry to entry."""
        if self.rng.random() < 0.3:
            return str(self.rng.choice(choices))
        return self.parameter("int", lambda: f"{self.rng.choice(choices)} + zero")

    def made(self, kind: str, maker: str, shower: str, *choices: Sequence[int]) -> str:
        """The result of `maker`, with an argument from each of `choices`.

        If the loop's function makes it, the compiler knows where it leads. If not, it needs a guard.
        """
        if self.rng.random() < 0.3:
            name = self.parameter(
                kind, lambda: f"{maker}({', '.join(str(self.rng.choice(it)) for it in choices)})"
            )
            self.shown.append(f"{shower}({name});")
        else:
            name, arguments = self.name(), ", ".join(self.number(*it) for it in choices)
            self.before.append(f"{kind.rstrip('&')} {name} = {maker}({arguments});")
            self.after.append(f"{shower}({name});")
        return name

    def word(self) -> str:
        return self.one_of("rows[i][j]", "table[i][j]", "grid[i][j]", "grid[i][j]", "p[i * w + j]")

    def value(self) -> str:
        return f"slow({self.word()} + {self.one_of('x', 'j', '1')})"

    def sometimes(self, statement: str) -> str:
        return self.one_of("", "", f"if ({self.value()} & 2) ") + statement

    def body(self, steps: list[str]) -> str:
        leaving = self.one_of("slow(x) % 61 == 0", "mix(i) == mix(stop)")
        extras = (f"if ({leaving}) {self.one_of('break', 'continue')};", 'printf("%x\\n", x);')
        for extra in extras:
            if self.rng.random() < 0.3:
                steps.insert(self.rng.randint(0, len(steps)), extra)
        return "\n".join(
            ["u32 x = slow(i);", *steps, self.one_of("", "out[i] = x;", "out[i] = x;")]
        )

    def entry(self) -> str:
        rng = self.rng
        shared, by = rng.choice((*MOMENTS, -1)), rng.choice((0, 1, 31))
        n, w = rng.choice((0, 2, 40, 40, 96, 96, 96, 96)), rng.choice((0, 1, 7, 7, 32, 32, 32, 32))
        arguments = [
            "rows",
            self.one_of("pool", "(u32 *)grid"),
            self.one_of("bins", "pool + 99"),
            *(f"{number} + zero" for number in (n, w, rng.choice((3, 5, 7)), rng.choice(MOMENTS))),
            *(parameter.name for parameter in self.parameters),
        ]
        call = f"k{self.seed}({', '.join(arguments)});"
        return "\n".join(
            [
                f"{{ prepare({rng.randrange(999)}, {shared}, {by}, {rng.randrange(2)});",
                f"write_files({rng.choice(MOMENTS)});" if self.needs_files else "",
                *(f"{it.kind.rstrip('&')} {it.name} = {it.draw()};" for it in self.parameters),
                f"try {{ {call} }}\n{HANDLERS}" if self.may_throw else call,
                *self.shown,
                "report(); }",
            ]
        )

    def text(self, steps: list[str]) -> str:
        loop = f"for (int i = 0; i < n; i++) {{ // MAIN\n{self.body(steps)}\n}}"
        if self.may_throw and self.rng.random() < 0.5:
            loop = f"try {{\n{loop}\n}} {HANDLERS}"
        parameters = [
            "u32 **table, u32 *p, u32 *q, int n, int w, int across, int stop",
            *(f"{parameter.kind} {parameter.name}" for parameter in self.parameters),
        ]
        return "\n".join(
            [
                *self.globals,
                f"NOINLINE void k{self.seed}({', '.join(parameters)}) {{",
                "u32 out[ROWS] = {0};",
                *self.before,
                loop,
                "done:;",
                *self.after,
                'printf("%x\\n", digest(out, sizeof out));\n}',
                f"static PLAIN void program_{self.seed}(void) {{",
                *(self.entry() for _ in range(ENTRIES)),
                "}\n",
            ]
        )


# By the name under which the fuzzer counts it, what writes a step of the loop's body.
Constructs = dict[str, Callable[[Loop], str]]
