"""The modules that a model's code can reach, though no attribute of the model holds them."""

from collections.abc import Iterator
from functools import partial
from types import CodeType, FunctionType, MethodType

from autograd import Compiled
from autograd.source import installed_package, is_library
from nn.parameters.contents import contents, flat_items, is_module, users_classes


def modules_reached(start: object) -> list[object]:
    """Through attributes and containers, and through the variables that functions and methods name."""
    found: dict[int, object] = {}
    waiting = [start]
    for thing in waiting:
        if id(thing) not in found:
            found[id(thing)] = thing
            waiting += [x for x in _next_to(thing) if callable(x) or hasattr(x, "__dict__") or contents(x)]
    return list(filter(is_module, found.values()))


def _next_to(thing: object) -> Iterator[object]:
    if isinstance(thing, FunctionType):
        yield from _named_by(thing)
    elif isinstance(thing, MethodType):
        yield from (thing.__self__, thing.__func__)
    elif isinstance(thing, partial):
        yield from (thing.func, *thing.args, *thing.keywords.values())
    elif isinstance(thing, Compiled):
        yield thing.fn
    elif flat_items(thing) is not None:
        return
    elif items := contents(thing):
        yield from (item for _, item in items)
    elif not isinstance(thing, type) and any(map(_is_written_here, _methods_of(thing))):
        yield from getattr(thing, "__dict__", {}).values()
    if not isinstance(thing, type):
        yield from filter(_is_written_here, _methods_of(thing))


def _methods_of(thing: object) -> list[FunctionType]:
    classes = users_classes(type(thing))
    return [x for kind in classes for name, x in vars(kind).items() if type(x) is FunctionType and name != "__init__"]


def _is_written_here(function: FunctionType) -> bool:
    return not is_library(file := function.__code__.co_filename) and not installed_package(file)


def _named_by(function: FunctionType) -> Iterator[object]:
    yield from function.__defaults__ or ()
    yield from (function.__kwdefaults__ or {}).values()
    for cell in function.__closure__ or ():
        try:
            yield cell.cell_contents
        except ValueError:  # it has not been assigned yet
            continue
    codes = [] if is_library(function.__code__.co_filename) else [function.__code__]
    for code in codes:
        codes += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
        named = (function.__globals__.get(name) for name in code.co_names)
        yield from (x for x in named if not isinstance(x, FunctionType) or _may_hold_modules(x, function))


def _may_hold_modules(function: FunctionType, caller: FunctionType) -> bool:
    """Another package's functions are not followed."""
    return installed_package(function.__code__.co_filename) in (None, installed_package(caller.__code__.co_filename))
