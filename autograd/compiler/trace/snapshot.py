"""What some variables, attributes, containers and arrays held at one moment."""

import copy
import gc
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import repeat
from operator import is_
from typing import Any

import numpy as np

from autograd.compiler.trace.glance import SCALARS, Glance
from autograd.compiler.trace.mentions import Mention
from autograd.value import Value

MISSING = object()


class Snapshot:
    """Each thing is recorded with the mention through which the function reaches it."""

    def __init__(self) -> None:
        # Entries of namespaces, and other attributes. They must go on holding the very same objects.
        self._dicts: list[dict[str, Any]] = []
        self._keys: list[str] = []
        self._entries: list[tuple[Any, str, Any, Mention | None]] = []
        self._attributes: list[tuple[Any, str, Any, Mention | None]] = []

        self._containers: list[tuple[Any, Any, Mention | None]] = []  # each with its copy
        self._namespaces: set[int] = set()  # the ids of some of those
        self._unread: list[tuple[Any, Any]] = []  # kept only to be restored
        self._readings: list[tuple[Callable[[], Any], Any, Callable[[Any], None] | None, Mention | None]] = []
        self._objects: list[tuple[dict[str, Any], set[str]]] = []
        self.bytes = 0  # or what takes as long to check as so many

    def entry(self, owner: Any, namespace: dict[str, Any], name: str, mention: Mention | None) -> None:
        """Watch a name in a dict, which is the namespace of `owner` if that is a class."""
        self._dicts.append(namespace)
        self._keys.append(name)
        self._entries.append(
            (owner if isinstance(owner, type) else namespace, name, namespace.get(name, MISSING), mention)
        )

    def attribute(self, holder: Any, name: str, mention: Mention | None) -> None:
        """Watch a slot, or the contents of a cell."""
        self._attributes.append((holder, name, getattr(holder, name, MISSING), mention))

    def container(self, container: Any, mention: Mention | None) -> None:
        self._containers.append((container, _copied(container), mention))

    def namespace(self, namespace: Any) -> None:
        """Watch all the attributes of an object or a class."""
        self.container(namespace if type(namespace) is dict else gc.get_referents(namespace)[0], None)
        self._namespaces.add(id(self._containers[-1][0]))

    def unread(self, container: Any) -> None:
        """Keep a container that the function may write, such as the attributes of an object, or a log."""
        self._unread.append((container, _copied(container)))

    def appearing(self, namespace: dict[str, Any]) -> None:
        """Watch for new attributes, which may hide those of a class."""
        self._objects.append((namespace, set(namespace)))

    def array(self, array: Any, mention: Mention | None) -> None:
        bare = array.view(np.ndarray)
        saved, form = bytearray(bare.tobytes()), (array.shape, array.dtype)
        is_flat = bare.flags.c_contiguous and bare.dtype.kind in "fiub" and bare.size > 0

        def restore(_: object) -> None:
            bare[...] = kept if bare.dtype == object else np.frombuffer(saved, bare.dtype).reshape(bare.shape)

        kept = bare.copy() if bare.dtype == object else None
        self.bytes += len(saved)
        self.reading(
            lambda: (array.shape, array.dtype) == form and saved == (bare.data if is_flat else bare.tobytes()),
            restore,
            mention,
        )

    def reading(self, read: Callable[[], Any], write: Callable[[Any], None] | None, mention: Mention | None) -> None:
        """Watch whatever `read` gives, by equality."""
        self._readings.append((read, read(), write, mention))

    def seal(self, words: Any) -> None:
        """Get ready to be checked. An attribute that appears later matters only if it is one of `words`."""
        self._words = words
        self._glance = self._new_glance()
        self.bytes += 100 * len(self._glance.held)

    def _new_glance(self) -> Glance:
        containers = [container for container, _, _ in self._containers]
        return Glance(
            list(zip(self._dicts, self._keys, strict=True)),
            [(holder, name) for holder, name, _, _ in self._attributes],
            [x for x in containers if id(x) not in self._namespaces],
            [x for x in containers if id(x) in self._namespaces],
            [namespace for namespace, _ in self._objects],
        )

    def is_current(self) -> bool:
        """Whether everything is as it was."""
        try:
            if not self._glance.is_same():
                if any(True for _ in self.changes()):
                    return False
                self._glance = self._new_glance()
            return not self._readings or all(read() == saved for read, saved, _, _ in self._readings)
        except ValueError, RuntimeError:  # a cell was emptied, an array met a number, or a thread is editing a dict
            return False

    def changes(self, since: int | None = None) -> Iterator[Mention | None]:
        """The mention of each thing that differs. Values made from serial number `since` on all count as alike."""
        for namespace, key, (_, _, saved, mention) in zip(self._dicts, self._keys, self._entries, strict=True):
            if not _alike(saved, namespace.get(key, MISSING), since):
                yield mention
        for holder, name, saved, mention in self._attributes:
            if not _alike(saved, getattr(holder, name, MISSING), since):
                yield mention
        for container, saved, mention in self._containers:
            if not _same_items(saved, container, since):
                yield mention
        for read, saved, _, mention in self._readings:
            if read() != saved:
                yield mention
        for namespace, saved in self._objects:
            yield from (self._words[name][0] for name in namespace.keys() - saved if name in self._words)

    def restore(self) -> None:
        """Put everything back."""
        for container, saved in [*self._unread, *(each[:2] for each in self._containers)]:
            if not _same_items(saved, container, None):
                if isinstance(container, dict):
                    for key in [key for key in container if key not in saved]:
                        del container[key]
                else:
                    container.clear()
                (container.update if isinstance(container, (dict, set)) else container.extend)(saved)
        for holder, name, saved, _ in [*self._entries, *self._attributes]:
            if isinstance(holder, dict):
                holder.pop(name, None) if saved is MISSING else holder.__setitem__(name, saved)
            elif (
                vars(holder).get(name, MISSING) if isinstance(holder, type) else getattr(holder, name, MISSING)
            ) is not saved:
                with suppress(AttributeError):
                    delattr(holder, name) if saved is MISSING else setattr(holder, name, saved)
        for read, saved, write, _ in self._readings:
            if write and read() != saved:
                write(saved)


def _copied(container: Any) -> Any:
    return (
        dict(container)
        if isinstance(container, dict)
        else list(container)
        if isinstance(container, (list, deque))
        else copy.copy(container)
    )


def _same_items(saved: Any, now: Any, since: int | None) -> bool:
    if len(saved) != len(now) or isinstance(saved, (set, bytearray)):
        return bool(len(saved) == len(now) and saved == now)
    pairs = [(saved, now), (saved.values(), now.values())] if isinstance(saved, dict) else [(saved, now)]
    return all(all(map(is_, *pair)) or all(map(_alike, *pair, repeat(since))) for pair in pairs)


def _alike(saved: Any, now: Any, since: int | None) -> bool:
    if saved is now:
        return True
    if isinstance(saved, Value) or isinstance(now, Value):
        return since is not None and all(isinstance(x, Value) and x._serial >= since for x in (saved, now))
    if type(saved) is not type(now):
        return False
    if type(saved) in SCALARS:
        return repr(saved) == repr(now)
    if since is not None and isinstance(saved, np.ndarray):
        return saved.shape == now.shape and _same_items(saved.ravel().tolist(), now.ravel().tolist(), since)
    return (type(saved) is tuple or (since is not None and isinstance(saved, (list, dict, deque)))) and _same_items(
        saved, now, since
    )
