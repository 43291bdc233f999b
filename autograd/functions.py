"""Looking into Python functions: the names that one uses, and a copy in which they mean other things."""

import dis
from collections.abc import Callable
from functools import lru_cache
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np


def words_in(code: CodeType) -> list[str]:
    """Every name that `code` might look up: globals, attributes, imports, and strings as for `getattr`."""
    strings = [x for part in _parts(code) for x in part.co_consts if isinstance(x, str) and x.isidentifier()]
    return list(dict.fromkeys([*(name for part in _parts(code) for name in part.co_names), *strings]))


@lru_cache(maxsize=1024)
def globals_in(code: CodeType) -> list[str]:
    """The globals that `code` reads."""
    instructions = (each for part in _parts(code) for each in dis.get_instructions(part))
    return list(dict.fromkeys(each.argval for each in instructions if each.opname in ("LOAD_GLOBAL", "LOAD_NAME")))


def _parts(code: CodeType) -> list[CodeType]:
    """`code`, and that of the functions nested in it."""
    return [code, *(part for inner in code.co_consts if isinstance(inner, CodeType) for part in _parts(inner))]


def rebind(function: Callable[..., Any], swap: Callable[[Any], Any] = lambda same: same, **given: Any) -> Any:
    """A copy of `function` that sees the `given` globals, and `swap(thing)` for each other thing it names."""
    assert isinstance(function, FunctionType)
    names = words_in(function.__code__)

    def swapped(thing: Any) -> Any:
        if not isinstance(thing, ModuleType) or thing is np:
            return swap(thing)
        module = ModuleType(thing.__name__)
        vars(module).update({name: swap(vars(thing)[name]) for name in names if name in vars(thing)})
        return module

    seen = {
        name: swapped(function.__globals__[name])
        for name in globals_in(function.__code__)
        if name in function.__globals__
    }
    cells = tuple(CellType(swapped(cell.cell_contents)) for cell in function.__closure__ or ())
    namespace = {"__name__": function.__module__, **seen, **given}
    return FunctionType(function.__code__, namespace, function.__name__, function.__defaults__, cells)
