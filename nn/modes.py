"""Holding a model in training or evaluation mode for a while."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from autograd.context import ambient
from nn.module import Module, has_its_own_modes
from nn.parameters import walk
from nn.parameters.closures import modules_reached

_switching = threading.RLock()


def modules_of(*things: object) -> list[Any]:
    """Every module that some models or functions hold or can reach, each once."""
    found: dict[int, object] = {}
    for thing in things:
        held = [place.thing for place in walk(getattr(thing, "__self__", thing)).modules]
        for module in [*held, *modules_reached(thing)]:
            found.setdefault(id(module), module)
    return list(found.values())


def switched_by_hand(modules: list[Any]) -> list[Any]:
    """All of `modules` if any has a notion of mode of its own, and else none."""
    is_special = any(
        has_its_own_modes(x)
        or (not isinstance(x, Module) and hasattr(x, "training"))
        or isinstance(getattr(type(x), "training", None), bool)
        for x in modules
    )
    return modules if is_special else []


@contextmanager
def mode(training: bool, by_hand: list[Any]) -> Iterator[None]:
    """Impose a mode on every module that this thread runs. No other thread sees it, and no module changes.

    The modules `by_hand` are really switched, by one thread at a time, and then put back.
    """
    token = ambient.set(None if by_hand else training)
    try:
        if not by_hand:
            yield
            return
        with _switching, _switched(by_hand, training):
            yield
    finally:
        ambient.reset(token)


@contextmanager
def _switched(modules: list[Any], training: bool) -> Iterator[None]:
    inner = {id(place.thing) for module in modules for place in walk(module).modules[1:]}
    outermost = [module for module in modules if id(module) not in inner] or modules[:1]
    before = {id(module): module.training for module in modules if hasattr(module, "training")}
    try:
        for module in outermost:
            _switch(module, training)
        yield
    finally:
        for module in outermost:
            _switch(module, before.get(id(module), True))
        for module in modules:
            if id(module) in before and module.training != before[id(module)]:
                _switch(module, before[id(module)])


def _switch(module: Any, training: bool) -> None:
    if isinstance(module, Module):
        module.train(True) if training else module.eval()
        return
    for place in walk(module).modules:
        if isinstance(place.thing, Module):
            _switch(place.thing, training)
        elif hasattr(place.thing, "training"):
            place.thing.training = training
