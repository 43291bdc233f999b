"""Trying a model out, and leaving it as it was."""

import copy
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np

from nn.parameters import Walk
from nn.parameters.contents import is_record, slots_of


@contextmanager
def kept_as_it_is(modules: list[object]) -> Iterator[None]:
    """Afterwards, put back the attributes, containers, arrays and generators that some modules hold."""
    things: dict[int, object] = {}
    for module in modules:
        if id(module) not in things:
            things |= {id(place.thing): place.thing for place in Walk(module).places}
    with ExitStack() as stack:
        for thing in things.values():
            for restore in _restorers(thing):
                stack.callback(restore)
        yield


def _restorers(thing: Any) -> Iterator[Callable[[], object]]:
    if is_record(thing):
        yield from _restorers(getattr(thing, "__dict__", None))
        filled = [name for name in slots_of(type(thing)) if hasattr(thing, name)]
        yield from (partial(object.__setattr__, thing, name, getattr(thing, name)) for name in filled)
    elif isinstance(thing, (dict, set, list, deque)):
        yield partial(_refill, thing, dict(thing) if isinstance(thing, dict) else list(thing))
    elif isinstance(thing, np.ndarray) and thing.flags.writeable:
        yield partial(np.copyto, np.asarray(thing), copy.copy(np.asarray(thing)))
    elif isinstance(thing, np.random.Generator):
        yield partial(setattr, thing.bit_generator, "state", thing.bit_generator.state)


def _refill(container: Any, items: Any) -> None:
    now = [*container, *container.values()] if isinstance(container, dict) else list(container)
    before = [*items, *items.values()] if isinstance(items, dict) else items
    if len(now) != len(before) or any(a is not b for a, b in zip(now, before, strict=True)):
        container.clear()
        (container.update if isinstance(container, (dict, set)) else container.extend)(items)
