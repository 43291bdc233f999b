"""Names without boilerplate: a label, a parameter's place in its model, the caller's variable, or one in the source."""

import re
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice, takewhile
from typing import Any

from autograd import Value
from autograd.graph import origin
from nn.parameters import contents, is_module, walk
from viz import text
from viz.graph.tree import Tree

type Overrides = Mapping[Any, Any]  # {value: "name"}, or {"name": value or list of them}

_MAX_ITEMS = 2000  # looked at in one variable, which may be a whole data set, besides its Values


class Names:
    """What to call the Values and the modules of one graph. Values are given by their numbers in it."""

    def __init__(
        self,
        nodes: Sequence[Value],
        index: dict[int, int],
        roots: Sequence[int],
        tree: Tree,
        overrides: Overrides | None,
    ) -> None:
        self._nodes, self._tree, variables = nodes, tree, _callers_variables()
        # A vector goes by the name of its variable, so a picture of variables cannot show these other names.
        self.variables = {} if overrides else variables
        self._values = _variable_names(variables, index, roots)
        self._modules = {id(x): name for name, x in reversed(variables.items()) if is_module(x)}
        self.parameters: set[int] = set()

        # A model that was never called can still have lent its parameters.
        called = {id(part.subject): part.subject for part in tree.calls if part.kind == "module"}
        self._called = called
        walks: dict[int, Any] = {}
        inner: set[int] = set()
        for model in filter(is_module, [*variables.values(), *called.values()]):
            if id(model) not in inner and id(model) not in walks:
                walks[id(model)] = walk(model)
                inner.update(id(place.thing) for place in walks[id(model)].modules[1:])
        outermost = [
            found
            for key, found in walks.items()
            if key not in inner and (key in called or not index.keys().isdisjoint(found.names))
        ]
        for found in outermost:
            prefix = f"{self.of_module(found.model)}." if len(outermost) > 1 else ""
            self._modules.update({id(place.thing): indexed(prefix + place.name) for place in found.modules[1:]})
            for key in index.keys() & map(id, found.parameters):
                self._values[index[key]] = prefix + found.names[key]
                self.parameters.add(index[key])

        self._overrides: dict[int, str] = {}
        for key, item in (overrides or {}).items():
            name, named = (key, item) if isinstance(key, str) else (item, key)
            if is_module(named):
                self._modules[id(named)] = name
            elif within := list(_within(str(name), named)):
                self._overrides.update({index[id(value)]: place for place, value in within if id(value) in index})
            else:
                raise TypeError(f"names maps Values to names, or names to Values, but has {key!r:.40}: {item!r:.40}")

    def of(self, node: int) -> str:
        """The name of a Value, or nothing."""
        name = self._overrides.get(node, self._nodes[node].label)
        if name is None:
            name = self._values.get(node) or self._in_source(node)
            return text.label(indexed(name) if node in self.parameters else name)
        return text.label(name)

    def _in_source(self, node: int) -> str:
        """The variable that a statement assigned this Value to, perhaps through the calls that returned it."""
        source, part = self._nodes[node].source, self._tree.ops.get(node)
        here = self._tree.context(*source)
        if part is None:
            return (
                here.name
                if here.name and source.text and source.text.partition("(")[0].endswith(("Value", "detach"))
                else ""
            )
        for outer in part.ancestors():
            if outer.node != node or (outer.kind == "iteration" and outer.parent and outer.parent.kind == "statement"):
                break
            if (name := self._tree.target_of(outer)) and self._tree.has_one_result(outer):
                # In `page = show(x * x)`, the product is made by the statement, but is not what it assigns.
                return name if any(self._tree.context(*place).name == name for place in source.chain()) else ""
        return (
            here.name if part.parent and part.parent.kind == "statement" and len(self._tree.repeats(part)) == 1 else ""
        )

    def of_several(self, nodes: Sequence[int]) -> str:
        """One name for many: `w[0] … [7]`, what their names begin with, or the list that they were made for."""
        first, last = self.of(nodes[0]), self.of(nodes[-1])
        if first and first.rpartition("[")[0] == last.rpartition("[")[0] != "":
            return f"{first} … [{last.rpartition('[')[2]}"
        pieces = zip(*(re.findall(r"\.?[^.[]+|\[[^]]*]", name) for name in (first, last)), strict=False)
        shared = "".join(a for a, _ in takewhile(lambda pair: pair[0] == pair[1], pieces))
        return shared or self.list_of(nodes[0]) * (self.list_of(nodes[0]) == self.list_of(nodes[-1]))

    def list_of(self, node: int) -> str:
        """The variable that was assigned something with this Value in it."""
        source = self._nodes[node].source
        ours = takewhile(source.__ne__, origin(self._nodes[node]).chain())
        is_internal = any(place.call.module is not None for place in ours)  # to one of our layers
        here = self._tree.context(*source)
        return "" if is_internal or (self._nodes[node].op and not here.is_item) else text.label(here.container)

    def is_called(self, thing: object) -> bool:
        """Whether it is a module that made some of the graph."""
        return id(thing) in self._called

    def of_module(self, module: object) -> str:
        """The name of a module; at worst, that of its class."""
        return text.label(self._modules.get(id(module), type(module).__name__))


def indexed(place: str) -> str:
    """`layers.0.b` as Python would spell it: `layers[0].b`."""
    return re.sub(r"(?:^|\.)(\d+)(?=\.|$)", r"[\1]", place)


def _callers_variables() -> dict[str, Any]:
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in ("viz", "contextlib"):
        frame = frame.f_back
    variables = dict(frame.f_locals)
    variables.update({name: x for name, x in frame.f_globals.items() if name not in variables})
    return {name: x for name, x in variables.items() if name.isidentifier() and name[0] != "_" and name != "Out"}


def _variable_names(variables: dict[str, Any], index: dict[int, int], roots: Collection[int]) -> dict[int, str]:
    names = {index[id(x)]: name for name, x in reversed(variables.items()) if id(x) in index}
    plain = set(names)
    for name, container in variables.items():
        if isinstance(container, Value) or is_module(container):
            continue
        found = [(place, index[id(x)]) for place, x in _within(name, container) if id(x) in index]
        # After `for wi in w`, the last of w is also wi. That is an accident, and w[2] is its better name.
        if len(found) > 1 and [x for _, x in found if x in plain] == [last := found[-1][1]] and last not in roots:
            del names[last]
            plain.remove(last)
        for place, x in found:
            names.setdefault(x, place)
    return names


def _within(name: str, thing: Any) -> Iterator[tuple[str, Value]]:
    queue, room = [(name, thing)], _MAX_ITEMS
    for place, item in queue:
        if isinstance(item, Value):
            room += 2
            yield place, item
        elif isinstance(item, list) and item and isinstance(item[0], Value):
            yield from ((f"{place}[{i}]", x) for i, x in enumerate(item) if isinstance(x, Value))
        elif not is_module(item) and not isinstance(item, type):
            is_record = not isinstance(item, Collection)
            items = islice(contents(item), max(0, room - len(queue)))
            queue += [(f"{place}.{key}" if is_record else f"{place}[{key!r}]", x) for key, x in items]
