"""Finding the parameters and the submodules of a model, wherever its attributes keep them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from types import MemberDescriptorType
from typing import Any

import numpy as np

from autograd import Value
from nn.data import Datum


def is_module(thing: object) -> bool:
    """Anything with a `parameters` method counts, whether or not it is a Module."""
    return callable(getattr(type(thing), "parameters", None))


def is_parameter(thing: object) -> bool:
    """Parameters are the leaves."""
    return isinstance(thing, Value) and thing.op is None and type(thing) is not Datum


def contents(thing: Any) -> Iterable[tuple[Any, Any]]:
    """The keys and items of a container, or the attributes of a module."""
    if type(thing) is list:
        return enumerate(thing)
    if is_module(thing):
        slots = [(name, getattr(thing, name, None)) for name in _slots(thing.__class__)]
        return [*slots, *getattr(thing, "__dict__", {}).items()]
    if isinstance(thing, dict):
        return thing.items()
    if isinstance(thing, (list, tuple)) or (isinstance(thing, np.ndarray) and thing.dtype == object and thing.ndim):
        return enumerate(thing)
    return ()


@lru_cache(maxsize=256)
def _slots(kind: type) -> list[str]:
    members = (item for base in kind.__mro__[::-1] for item in vars(base).items())
    return [name for name, member in members if isinstance(member, MemberDescriptorType) and name != "_traces"]


def places(model: object) -> list[tuple[str, Any, Any]]:
    """Every submodule and parameter, once each and in order, after its container's name and its key."""
    found: list[tuple[str, Any, Any]] = []
    seen: dict[object, object] = {id(model): model}

    def visit(prefix: str, items: Iterable[tuple[Any, Any]]) -> None:
        for key, item in items:
            if isinstance(item, Value):
                if item._op is None and type(item) is not Datum and item not in seen:
                    seen[item] = item
                    found.append((prefix, key, item))
            elif id(item) not in seen:
                seen[id(item)] = item
                if module := is_module(item):
                    found.append((prefix, key, item))
                visit(f"{prefix}{key}.", contents(item))
                if module and lists_its_own(item):
                    visit(f"{prefix}{key}.parameters.", enumerate(item.parameters()))

    visit("", contents(model))
    return found


def parameters(model: object) -> list[Value]:
    """The parameters in a model's attributes."""
    return [item for _, _, item in places(model) if isinstance(item, Value)]


def lists_its_own(module: Any) -> bool:
    """Whether a module has its own `parameters` method, which may know of more than its attributes show."""
    return bool(module.parameters.__module__ != "nn.module")


def walk(model: object) -> list[tuple[str, Any]]:
    """Every submodule and parameter, with its dotted name."""
    return [(f"{prefix}{key}", item) for prefix, key, item in places(model)]


def named_parameters(model: Any) -> list[tuple[str, Value]]:
    """What `model.parameters()` gives, each once and with its name."""
    names = {item: name for name, item in walk(model) if isinstance(item, Value)}
    return [(names.get(p, f"parameters.{i}"), p) for i, p in enumerate(dict.fromkeys(model.parameters()))]


def children(model: object) -> list[tuple[str, Any]]:
    """The submodules that are in no other submodule."""
    found: list[tuple[str, Any]] = []
    for name, item in walk(model):
        if is_module(item) and not (found and name.startswith(found[-1][0] + ".")):
            found.append((name, item))
    return found


def modules(model: object) -> list[Any]:
    """The model and all of its submodules. Much quicker than `walk`, as it passes over the weights."""
    found, seen, stack = [], {}, [getattr(model, "__self__", model)]
    while stack:
        item = stack.pop()
        if id(item) in seen or (type(item) is list and set(map(type, item)) == {Value}):
            continue
        seen[id(item)] = item
        if is_module(item):
            found.append(item)
        stack += [inner for _, inner in contents(item)][::-1]
    return found


@contextmanager
def mode(model: object, training: bool) -> Iterator[None]:
    """Hold a model in training or evaluation mode, then leave each module exactly as it was."""
    others = [module for module in modules(model) if getattr(module, "training", training) != training]
    had_own = ["training" in vars(module) for module in others]
    for module in others:
        module.training = training
    try:
        yield
    finally:
        for module, own in zip(others, had_own, strict=True):
            module.training = not training
            if not own:
                del module.training
