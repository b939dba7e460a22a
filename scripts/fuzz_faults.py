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


FAULTS = (*map(dropped_dependence, ("Memory", "Alias", "Variable", "Order", "Exit", "Commit")),)
