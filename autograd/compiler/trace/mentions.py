"""What some bytecode names: the variables that it reads, and what it does with each straight away."""

import dis
from functools import lru_cache
from itertools import pairwise
from types import CodeType
from typing import Any, NamedTuple

GLOBAL, FREE, IMPORT, OTHER = "global", "free", "import", "other"  # where a mention begins
ATTRIBUTE, METHOD, ITEM = "attribute", "method", "item"  # its steps
SELF, CALL = object(), object()

_ROOTS = {"LOAD_GLOBAL": GLOBAL, "LOAD_NAME": GLOBAL, "LOAD_DEREF": FREE, "IMPORT_NAME": IMPORT}
_ATTRIBUTES = {"LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR", "IMPORT_FROM"}
_CONSTANTS = {"LOAD_CONST", "LOAD_SMALL_INT", "LOAD_COMMON_CONSTANT"}


class Mention(NamedTuple):
    """Such as `config.table[3]`: a variable, and steps from it. `ahead` is the constants that come just after."""

    code: CodeType
    line: int
    root: str
    name: str
    steps: tuple[tuple[str, Any], ...] = ()
    ahead: tuple[Any, ...] = ()


class Scan(NamedTuple):
    """The mentions of a function and of those nested in it."""

    mentions: list[Mention]
    catches_errors: bool
    identity_tests: list[tuple[int, int]]  # the code and the line of each `is True` and `is False`
    keywords: set[str]  # "is", unless with a constant; and "match", on a class


@lru_cache(maxsize=4096)
def scan(code: CodeType, identity: int) -> Scan:
    """Equal code objects may be different ones, so the cache takes the `identity` too."""
    listing = [each for each in dis.get_instructions(code) if each.opname not in ("EXTENDED_ARG", "PUSH_NULL")]
    mentions: list[Mention] = []
    place = 0
    while place < len(listing):
        first = listing[place]
        line = (first.positions and first.positions.lineno) or code.co_firstlineno
        if first.opname in _ROOTS or first.opname in _ATTRIBUTES:
            root = _ROOTS.get(first.opname, OTHER)
            steps, place = _steps(listing, place + (root is not OTHER), continues=root is not OTHER)
            ahead = tuple(map(_operand, listing[place : place + 5]))
            mentions.append(Mention(code, line, root, first.argval, steps, ahead))
            continue
        if first.opname in _CONSTANTS:  # a string may be the name of an attribute, as for getattr or match
            words = first.argval if isinstance(first.argval, tuple) else [first.argval]
            steps = tuple((ATTRIBUTE, word) for word in words if isinstance(word, str) and word.isidentifier())
            mentions += [Mention(code, line, OTHER, "", (step,)) for step in steps]
        place += 1

    names = [each.opname for each in listing]
    catches = "CHECK_EXC_MATCH" in names or ("PUSH_EXC_INFO", "POP_TOP") in pairwise(names)
    is_tests = [(_operand(a), b.positions) for a, b in pairwise(listing) if b.opname == "IS_OP"]
    tests = [(id(code), place.lineno or 0) for operand, place in is_tests if type(operand) is bool and place]
    keywords = {"is" for operand, _ in is_tests if operand in (..., SELF, CALL)}
    keywords |= {"match" for name in names if name == "MATCH_CLASS"}
    for inner in (scan(x, id(x)) for x in code.co_consts if isinstance(x, CodeType)):
        mentions, catches = mentions + inner.mentions, catches or inner.catches_errors
        tests, keywords = tests + inner.identity_tests, keywords | inner.keywords
    return Scan(mentions, catches, tests, keywords)


def _operand(instruction: dis.Instruction) -> Any:
    """A constant; SELF; CALL, for the end of a call's arguments; or `...` for anything else."""
    if instruction.opname in _CONSTANTS:
        return instruction.argval
    if instruction.opname.startswith("LOAD_") and instruction.argval in ("self", "cls"):
        return SELF
    return CALL if "CALL" in instruction.opname else ...


def _steps(listing: list[dis.Instruction], place: int, continues: bool) -> tuple[tuple[tuple[str, Any], ...], int]:
    steps: list[tuple[str, Any]] = []
    while place < len(listing) and not (listing[place].is_jump_target and (continues or steps)):
        now, after = listing[place], listing[min(place + 1, len(listing) - 1)]
        if now.opname in _ATTRIBUTES and not (continues and now.opname == "IMPORT_FROM"):
            steps.append(
                (METHOD if now.opname == "LOAD_METHOD" or "NULL|self" in now.argrepr else ATTRIBUTE, now.argval)
            )
        elif (
            now.opname in _CONSTANTS
            and (after.opname == "BINARY_SUBSCR" or after.argrepr == "[]")
            and not after.is_jump_target
        ):
            steps.append((ITEM, now.argval))
            place += 1
        else:
            break
        place += 1
    return tuple(steps), place
