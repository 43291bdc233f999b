"""A list that can be known to be unchanged without being read.

Compiled code must notice any edit to a model, and comparing every list of weights would take as long as a step.
"""

from typing import Any, TypeVar

T = TypeVar("T")


class TrackedList(list[T]):
    """An ordinary list. A copy or a pickle of it is a plain one."""

    __slots__ = ("vector",)

    vector: Any  # a weak reference to the `arrays.Vector` that made it, if one did

    def __reduce_ex__(self, protocol: Any) -> Any:
        return list, (), None, iter(self)


class Unedited(TrackedList[T]):
    """It stops being of this class at its first edit."""

    __slots__ = ()


def _noting(name: str) -> Any:
    def method(self: Any, *args: Any, **kwargs: Any) -> Any:
        self.__class__ = TrackedList
        return getattr(self, name)(*args, **kwargs)

    return method


_EDITS = "append clear extend insert pop remove reverse sort __delitem__ __iadd__ __imul__ __setitem__"
for _name in _EDITS.split():
    setattr(Unedited, _name, _noting(_name))
