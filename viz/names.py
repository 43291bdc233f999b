"""Names without boilerplate: a label, else a parameter's place in its model, else the caller's variable."""

import re
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, TypeAlias

from autograd import Value
from nn.parameters import contents, is_module, walk
from viz import text

Overrides: TypeAlias = Mapping[Any, Any]  # {value: "name"}, or {"name": value or list of them}

_MAX_ITEMS = 2000  # looked at in one variable, which may be a whole data set


class Names:
    """What to call the Values and the modules of one graph."""

    def __init__(
        self, values: Collection[Value], roots: Sequence[Value], models: list[Any], overrides: Overrides | None
    ) -> None:
        variables = _callers_variables()
        self._values: dict[Value, str] = _variable_names(variables, values, roots)
        self._modules = {id(x): name for name, x in reversed(variables.items()) if is_module(x)}
        self.parameters: set[Value] = set()

        # A model that was never called can still have lent its parameters.
        nearby = {id(x): x for x in [*variables.values(), *models] if is_module(x)}
        places = {key: _places(model) for key, model in nearby.items()}
        inner = {id(item) for found in places.values() for _, item in found}
        called = set(map(id, models))
        outermost = [
            key for key, found in places.items()
            if key not in inner and (key in called or any(isinstance(x, Value) and x in values for _, x in found))
        ]  # fmt: skip
        for key in outermost:
            prefix = f"{self.of_module(nearby[key])}." if len(outermost) > 1 else ""
            for place, item in places[key]:
                if not isinstance(item, Value):
                    self._modules[id(item)] = prefix + indexed(place)
                elif item in values:
                    self._values[item] = prefix + place
                    self.parameters.add(item)

        self._overrides: dict[Value, str] = {}
        for key, item in (overrides or {}).items():
            name, named = (key, item) if isinstance(key, str) else (item, key)
            if is_module(named):
                self._modules[id(named)] = name
            elif found := list(_within(str(name), named)):
                self._overrides.update({value: place for place, value in found})
            else:
                raise TypeError(f"names maps Values to names, or names to Values, but has {key!r:.40}: {item!r:.40}")

    def of(self, value: Value) -> str:
        """The name of a Value, or nothing."""
        name = self._overrides.get(value, value.label)
        if name is None:
            name = self._values.get(value, "")
            return text.label(indexed(name) if value in self.parameters else name)
        return text.label(name)

    def of_module(self, module: object) -> str:
        """The name of a module; at worst, that of its class."""
        return text.label(self._modules.get(id(module), type(module).__name__))


def indexed(place: str) -> str:
    """`layers.0.b` as Python would spell it: `layers[0].b`."""
    return re.sub(r"(?:^|\.)(\d+)(?=\.|$)", r"[\1]", place)


def _callers_variables() -> dict[str, Any]:
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == "viz":
        frame = frame.f_back
    variables = dict(frame.f_locals)
    variables.update({name: x for name, x in frame.f_globals.items() if name not in variables})
    return {name: x for name, x in variables.items() if name.isidentifier() and name[0] != "_" and name != "Out"}


def _places(model: object) -> list[tuple[str, Any]]:
    found = walk(model)
    return [(x.name, x.thing) for x in found.modules if x.outer] + [(found.names[id(x)], x) for x in found.parameters]


def _variable_names(variables: dict[str, Any], values: Collection[Value], roots: Sequence[Value]) -> dict[Value, str]:
    names = {x: name for name, x in reversed(variables.items()) if isinstance(x, Value)}
    plain = set(names)
    for name, container in variables.items():
        if isinstance(container, Value) or is_module(container):
            continue
        found = [(place, x) for place, x in _within(name, container) if x in values]
        # After `for wi in w`, the last of w is also wi. That is an accident, and w[2] is its better name.
        if len(found) > 1 and [x for _, x in found if x in plain] == [found[-1][1]] and found[-1][1] not in set(roots):
            del names[found[-1][1]]
            plain.remove(found[-1][1])
        for place, x in found:
            names.setdefault(x, place)
    return names


def _within(name: str, thing: Any) -> Iterator[tuple[str, Value]]:
    queue = [(name, thing)]
    for place, item in queue:
        if isinstance(item, Value):
            yield place, item
        elif not is_module(item):
            queue += [(f"{place}[{key!r}]", x) for key, x in islice(contents(item), _MAX_ITEMS - len(queue))]
