"""Looking into Python functions: the names that one uses, and a copy in which they mean other things."""

from collections.abc import Callable
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np


def names_in(code: CodeType) -> list[str]:
    """The global and attribute names in `code`, and in the functions nested in it."""
    nested = [name for inner in code.co_consts if isinstance(inner, CodeType) for name in names_in(inner)]
    return list(dict.fromkeys([*code.co_names, *nested]))


def rebind(function: Callable[..., Any], swap: Callable[[Any], Any] = lambda same: same, **given: Any) -> Any:
    """A copy of `function` that sees the `given` globals, and `swap(thing)` for each other thing it names."""
    assert isinstance(function, FunctionType)
    names = names_in(function.__code__)

    def swapped(thing: Any) -> Any:
        if not isinstance(thing, ModuleType) or thing is np:
            return swap(thing)
        module = ModuleType(thing.__name__)
        vars(module).update({name: swap(vars(thing)[name]) for name in names if name in vars(thing)})
        return module

    seen = {name: swapped(function.__globals__[name]) for name in names if name in function.__globals__}
    cells = tuple(CellType(swapped(cell.cell_contents)) for cell in function.__closure__ or ())
    namespace = {"__name__": function.__module__, **seen, **given}
    return FunctionType(function.__code__, namespace, function.__name__, function.__defaults__, cells)
