"""Structures on the heap whose members point into an object, one for each iteration."""

from fuzz_real.files import WORDS
from fuzz_real.objects import Object
from fuzz_real.source import Scope, Source


def linked_word(s: Source, scope: Scope, target: Object) -> tuple[str, str]:
    """Returns the iteration's word of the target, and a statement that moves on to the next."""
    node, nodes = s.name("node"), s.local("nodes")
    members = [f"struct {node} *next", f"{s.word} *at", "u32 weight"]
    s.rng.shuffle(members)
    s.types.append(f"struct {node} {{ {'; '.join(members)}; }};")
    place = s.one_of("k", "k / 2", "picks[k]", f"{WORDS - 1} - k")
    body = (
        f"struct {node} *made = malloc({WORDS} * sizeof *made);\n"
        f"for (int k = 0; k < {WORDS}; k++)\n"
        f"made[k] = (struct {node}){{.next = made + k + 1, .at = words + ({place}), .weight = k}};\n"
        "return made;"
    )
    link = s.function("link", f"struct {node} *", f"{s.word} *words", body, "UNOPTIMISED")
    scope.add(f"struct {node} *{nodes} = {link}({target.words}), *{nodes}_now = {nodes};")
    scope.cleanup.append(f"free({nodes});")
    return s.one_of(
        (f"*{nodes}[i].at", ""),
        (f"*{nodes}_now->at", f"x += {nodes}_now->weight; {nodes}_now = {nodes}_now->next;"),
    )
