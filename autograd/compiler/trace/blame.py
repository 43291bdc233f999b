"""Words for what a function changed or called, and the user's line that did it."""

import inspect
import re
from types import CellType, CodeType, FunctionType, ModuleType

from autograd.compiler.errors import Unsupported
from autograd.compiler.trace import purity, remedies
from autograd.compiler.trace.guards import MISSING, Guards, attributes_of, key_of
from autograd.source import Source, describe, here, installed_package, is_library, lines_of

_ASSIGNS = r"[^=(]*[^=!<>]=[^=]"


def is_users(code: CodeType) -> bool:
    """An installed package counts as the user's if it uses glassgrad, which SciPy does not."""
    if is_library(code.co_filename):
        return False
    if not installed_package(code.co_filename):
        return True
    things = getattr(inspect.getmodule(code), "__dict__", {}).values()
    homes = (x.__name__ if isinstance(x, ModuleType) else getattr(x, "__module__", None) for x in things)
    return any(str(home).partition(".")[0] in ("autograd", "nn") for home in homes)


def users_line(place: Source) -> str:
    """The innermost line of the user's that led to a place."""
    place = next((x for x in place.chain() if is_users(x.call.code)), place)
    lines = lines_of(place.call.code)
    return describe(place.file, place.line, "".join(lines[place.line - 1 : place.line]))


def describe_thing(guards: Guards, thing: object, key: object = MISSING) -> tuple[str, str]:
    """What to call an entry of a dict, or else an object; and the first line of the function that names it."""
    # An item of a list, say, goes by the name of the list.
    while not isinstance(key, str) and (parent := guards.parent.get(id(thing))) is not None:
        if isinstance(thing, CellType) and (name := _name_of_cell(guards, thing)):
            return f"the variable `{name}`", _line_naming(guards, name)
        thing, key = parent, key_of(thing, parent)
    if not isinstance(key, str):
        return "an object that it can reach", ""
    owner = guards.parent.get(id(thing))
    if isinstance(owner, type):
        words = f"the attribute `{key}` of the class {owner.__name__}"
    elif any(thing is namespace for _, namespace in guards.codes.values()) or owner is None:
        words = f"the variable `{key}`"
    elif attributes_of(owner) is thing:
        words = f"the attribute `{key}` of a {type(owner).__name__}"
    else:
        words = f"the entry {key!r} of {describe_thing(guards, thing)[0]}"
    return words, _line_naming(guards, key)


def _name_of_cell(guards: Guards, cell: CellType) -> str:
    function = guards.parent.get(id(guards.parent[id(cell)]))
    if not isinstance(function, FunctionType):
        return ""
    pairs = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    return next((name for name, each in pairs if each is cell), "")


def _line_naming(guards: Guards, name: str) -> str:
    word = rf"\b{re.escape(name)}\b"
    return line_matching(guards, word + _ASSIGNS) or line_matching(guards, word)


def changed_state(guards: Guards) -> Unsupported:
    """For a run after which the guards no longer hold."""
    holder, key = guards.changed()
    thing, line = describe_thing(guards, holder, key)
    is_cache = purity.CACHED_FUNCTION in (type(holder), type(guards.parent.get(id(holder))))
    return Unsupported(f"the function changes {thing}", line, remedies.CACHE if is_cache else remedies.STATE)


def changed_argument(guards: Guards) -> Unsupported:
    """Names the first line that looks as if it changes something in place."""
    line = line_matching(guards, r"(\]\s*|[-+*/])=[^=]|\bout=|\.(append|clear|extend|fill|insert|pop|sort)\(")
    return Unsupported("the function changes its argument", line or users_line(here()), remedies.ARGUMENT)


def line_matching(guards: Guards, pattern: str) -> str:
    """The first such line of the user's code that has run. It serves only to word a message."""
    for code, _ in guards.codes.values():
        lines = lines_of(code) if is_users(code) else []
        for number in sorted({number for *_, number in code.co_lines() if number and number <= len(lines)}):
            if re.search(pattern, lines[number - 1]):
                return describe(code.co_filename, number, lines[number - 1])
    return ""
