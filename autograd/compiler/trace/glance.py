"""Telling quickly that nothing has changed. This runs on every call, so Python code visits nothing one by one."""

from collections.abc import Iterable, Iterator
from itertools import chain, repeat
from operator import is_
from typing import Any

from autograd.compiler.data.shapes import NUMBERS
from autograd.storage import same_items
from autograd.value import Value

SCALARS = {*NUMBERS, str}


class Glance:
    """What some things hold now. A change is never missed; but a Snapshot must judge whether it matters."""

    def __init__(
        self, entries: list[tuple[dict[str, Any], str]], attributes: list[tuple[Any, str]], containers: list[Any],
        namespaces: list[dict[str, Any]], growing: list[dict[str, Any]],
    ) -> None:  # fmt: skip
        """The order within `containers` matters. In `growing`, only a new name does."""
        # `==` is much the quickest test, wherever it can mistake nothing for what was there.
        whole = {id(x): x for x in [*namespaces, *growing] if _are_unique(x.values())}
        whole |= {id(x): x for x in containers if _is_flat(x)}
        self._whole, self._copies = (
            list(whole.values()),
            [dict.copy(x) if isinstance(x, dict) else list(x) for x in whole.values()],
        )

        others = [x for x in [*containers, *namespaces] if id(x) not in whole]
        self._views = [*others, *(x.values() for x in others if isinstance(x, dict))]
        self._sized = [*others, *(x for x in growing if id(x) not in whole)]
        self._dicts, self._keys = _unzipped(pair for pair in entries if id(pair[0]) not in whole)
        self._holders, self._names = _unzipped(pair for pair in attributes if pair[1] != "__class__")
        self._objects = [holder for holder, name in attributes if name == "__class__"]
        self.held, self._outline = list(self._read()), self._read_outline()

    def _read(self) -> Iterator[Any]:
        entries = map(dict.get, self._dicts, self._keys)
        return chain(entries, map(getattr, self._holders, self._names, repeat(None)), *self._views)

    def _read_outline(self) -> list[Any]:
        return [*map(len, self._sized), *map(type, self._objects)]

    def is_same(self) -> bool:
        """Whether everything holds the very same objects."""
        is_held = all(map(is_, self._read(), self.held)) and self._read_outline() == self._outline
        return is_held and (not self._whole or same_items(self._whole, self._copies))


def _unzipped(pairs: Iterable[tuple[Any, str]]) -> tuple[list[Any], list[str]]:
    listed = list(pairs)
    return [first for first, _ in listed], [second for _, second in listed]


def _is_list(thing: Any) -> bool:
    return isinstance(thing, list) and type(thing).__eq__ is list.__eq__


def _is_unique(kind: type) -> bool:
    """Whether an object of this class equals only itself."""
    return kind.__eq__ is object.__eq__ or kind is type(None) or issubclass(kind, Value)  # type: ignore[comparison-overlap]


def _are_unique(things: Iterable[Any]) -> bool:
    """A list of such objects counts too, since an equal list would serve as well."""
    return all(all(map(_is_unique, set(map(type, x)))) if _is_list(x) else _is_unique(type(x)) for x in things)


def _is_flat(container: Any) -> bool:
    """Whether it is a list of only such objects, numbers, strings and tuples of those."""
    if not _is_list(container) or len(container) <= 4:
        return False
    kinds = set(map(type, container))
    if kinds == {tuple}:
        kinds = set(map(type, chain.from_iterable(container)))
    return all(kind in SCALARS or _is_unique(kind) for kind in kinds)
