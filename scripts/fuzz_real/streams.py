"""Input and output in the forms that stdio and POSIX offer. All of them work on `x`."""

from fuzz_real.source import Source


def maybe_unlocked(s: Source, name: str) -> str:
    return name + s.one_of("", "", "_unlocked")


def written_file(s: Source) -> str:
    if s.chance(0.7):
        return s.one_of("stdout", "stdout", "stdout", "stderr")
    file = s.variable("file", "FILE *")
    s.start.append(f'{file} = fopen("{file}", "w");')
    return file


def more_input(s: Source) -> str:
    """A condition for a loop's head."""
    return s.one_of(
        f"!{maybe_unlocked(s, 'feof')}(stdin)",
        f"!{maybe_unlocked(s, 'feof')}(stdin) && !{maybe_unlocked(s, 'ferror')}(stdin)",
        f"{maybe_unlocked(s, 'getc')}(stdin) != EOF",
    )


def read(s: Source) -> str:
    """It may leave the loop at the end of the input."""
    call, failure = s.one_of(
        (f"{maybe_unlocked(s, 'getchar')}()", "== EOF"),
        (f"{maybe_unlocked(s, s.one_of('getc', 'fgetc'))}(stdin)", "== EOF"),
        (f"{maybe_unlocked(s, 'fread')}(text, 4, 3, stdin)", "!= 3"),
        (f"!{maybe_unlocked(s, 'fgets')}(text, sizeof text, stdin)", "!= 0"),
        ('fscanf(stdin, "%u", &number)', "!= 1"),
        ('scanf("%7s %u", text, &number)', "< 2"),
        ("read(0, text, 12)", "<= 0"),
        ("ungetc(getchar(), stdin)", "== EOF"),
    )
    result = s.one_of("text[x % 12]", "strlen(text)", "strtoul(text, NULL, 10)", "text[0]")
    leave = s.one_of("", f"if (got {failure}) break; ")
    declarations = "char text[16] = {0}; u32 number = 0;"
    return f"{{ {declarations} int got = {call}; {leave}x += got + number + {result}; }}"


def write(s: Source) -> str:
    file = written_file(s)
    text = 'char text[16]; snprintf(text, sizeof text, "%u,", x);'
    return s.one_of(
        'printf("%x\\n", x);',
        f'fprintf({file}, "%d:%u ", i, x);',
        f"{maybe_unlocked(s, 'putchar')}(x);",
        f"{maybe_unlocked(s, s.one_of('putc', 'fputc'))}(x, {file});",
        f"{{ u32 item = x; {maybe_unlocked(s, 'fwrite')}(&item, 4, 1, {file}); }}",
        f"{{ {text} {maybe_unlocked(s, 'fputs')}(text, {file}); }}",
        f"{{ {text} {s.one_of('puts(text)', 'write(1, text, strlen(text))')}; }}",
        f"if (x % 8 == 0) {maybe_unlocked(s, 'fflush')}({file});",
        f"if (putc(x, {file}) == EOF || {maybe_unlocked(s, 'ferror')}({file})) break;",
    )
