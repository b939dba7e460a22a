"""Mistakes that can be planted in the plugin, and that the fuzzer must then find."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Patch:
    """Two Rust expressions of one type. `sound` occurs once in the file, white space aside."""

    file: str
    sound: str
    faulty: str


@dataclass(frozen=True)
class Fault:
    name: str
    kind: str  # of random program
    patches: tuple[Patch, ...]


def dropped_dependence(cause: str) -> Fault:
    """Forgets the dependences between iterations that have this variant of `Cause`."""
    sound = "self.list.push(Dependence { from, to, carried, cause })"
    faulty = f'if !(carried && format!("{{cause:?}}").starts_with("{cause}")) {{ {sound} }}'
    patch = Patch("pass/network/src/dependence.rs", sound, faulty)
    return Fault(f"{cause.lower()}-dependence", "general", (patch,))


def real(name: str, *patches: Patch) -> Fault:
    return Fault(name, "real", patches)


SOLVE = "pass/src/program/points_to/solve.rs"
LIVENESS = "pass/src/program/liveness.rs"
BASES = "pass/src/lift/bases.rs"
BOUNDS = "pass/network/src/memory/bounds.rs"

# Without these, a pointer whose source was missed counts as leading anywhere.
EMPTY_TARGETS_ALIAS_NOTHING = (
    Patch(SOLVE, "instruction.users().iter().any(follows)", "false"),
    Patch(
        "pass/src/lift/origins.rs",
        "if is_empty { PointsToSet::anything() } else { reach }",
        "reach",
    ),
)


def ignored_stores(condition: str) -> Patch:
    sound = "self.write_data(&bytes, tag)"
    return Patch(SOLVE, sound, f"if !{condition} {{ {sound} }}")


def trusted_bound(bound: str) -> Patch:
    """Takes a guess at an access's bytes for proved."""
    return Patch(
        "pass/src/lift/accesses.rs",
        "self.declared(instruction, place, access.range, guess)",
        f"access.range = {bound}.map_or(access.range, |it| narrower(access.range, it)); None",
    )


def trusted_array_types(lengths: str) -> tuple[Patch, Patch]:
    is_left_open = "is_open || bounded.is_empty() || offsets.low == offsets.high"
    return (
        trusted_bound("guess.filter(|_| !declared::has_rows(self.bases.in_host(root)))"),
        Patch("pass/src/lift/declared.rs", is_left_open, f"!({lengths}) || {is_left_open}"),
    )


POINTERS = (
    real(
        "pointer-as-constant", ignored_stores("value.is_constant()"), *EMPTY_TARGETS_ALIAS_NOTHING
    ),
    real(
        "pointer-as-double",
        ignored_stores("value.ty().is_floating()"),
        Patch(
            SOLVE,
            "!is_pointer(instruction) && self.read_data(&bytes, tag)",
            "!is_pointer(instruction) && !instruction.ty().is_floating()"
            " && self.read_data(&bytes, tag)",
        ),
        *EMPTY_TARGETS_ALIAS_NOTHING,
    ),
    real(
        "pointer-as-text",
        Patch(SOLVE, "self.escape(&self.union(vec![arguments[argument as usize]]))", ""),
    ),
    real(
        "pointer-as-distance",
        Patch(SOLVE, "ends.iter().all(is_hidden)", "true"),
    ),
)

LIVE_MEMORY = (
    real(
        "liveness-in-next-call",
        Patch(BASES, "self.origins.may_alias((None, reach), (None, &self.list[other].1))", "false"),
    ),
    real(
        "liveness-through-pointer-recursion",
        Patch(
            LIVENESS,
            "own.map(Value::may_be_captured)",
            "let is_own = |site: Value| site.is(Opcode::LLVMAlloca)"
            " && site.block().map(Block::function) == Some(self.host);"
            "let dies = targets.0.keys().all(|&it| points_to.site(it).is_some_and(is_own));"
            "(dies && !self.program.is_recursive(self.host)).then_some(true)",
        ),
        Patch(
            LIVENESS,
            "blocks.push(host.entry())",
            "blocks.extend(past_return.then(|| host.entry()))",
        ),
    ),
    real(
        "liveness-of-callee-local",
        Patch(BASES, "passed.as_ref().is_some_and(|passed| reach.has_local_for(passed))", "false"),
    ),
)

RANGES = (
    # No long array is overrun, but LLVM leaves the subscript of its end in a `getelementptr`.
    real("bounds-from-long-array", *trusted_array_types("length > 16")),
    real("bounds-from-row-or-last-member", *trusted_array_types("length <= 16")),
    real(
        "bounds-from-alias-tag",
        trusted_bound("self.members.bound(module, instruction, pointer, root, access.range)"),
    ),
    real(
        "bounds-without-guard",
        Patch(BOUNDS, "assumed.guard.extend(checks(region, conditions.unwrap_or_default()))", ""),
    ),
    real("bounds-without-test", Patch(BOUNDS, "access.tested = conditions.is_none()", "")),
)

DEPENDENCES = map(dropped_dependence, ("Memory", "Alias", "Variable", "Order", "Exit", "Commit"))

FAULTS = (*POINTERS, *LIVE_MEMORY, *RANGES, *DEPENDENCES)
