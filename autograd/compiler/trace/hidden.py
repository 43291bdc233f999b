"""Reading the state that an object does not hold as references to other objects, such as the numbers of an array."""

import io
import logging
import pickle
import threading
import weakref
import zlib
from collections.abc import Buffer, Callable
from contextvars import ContextVar
from types import MemberDescriptorType
from typing import NamedTuple

import numpy as np

from autograd.value import Value

_MOST_COPIED = 1 << 20  # bytes: of a larger array, a checksum is kept


class Reading(NamedTuple):
    """`state` is equal for two readings of an unchanged object. `within` is the objects that it leads to."""

    state: object
    within: list[object]
    size: int = 0  # in bytes, as a measure of what reading it costs


def reader_for(thing: object) -> Callable[..., Reading] | None:
    """The function that reads such an object, if it is of a kind that needs one."""
    kind = type(thing)
    if any(base.__module__.startswith("pandas") for base in kind.__mro__ if isinstance(base.__module__, str)):
        return _read_table
    return next((read for base, read in _READERS if issubclass(kind, base)), None)


def _by_identity(things: list[object]) -> Reading:
    return Reading(list(map(id, things)), things)


def _read_array(array: np.ndarray) -> Reading:
    bare = np.asarray(array)
    if bare.dtype.kind == "T":  # its strings are elsewhere
        content: object = bare.tolist()
    elif bare.nbytes > _MOST_COPIED and not bare.dtype.hasobject:
        content = zlib.crc32(bare.ravel("K").view(np.uint8))
    else:
        content = bare.tobytes()  # for objects, their addresses
    return Reading((bare.shape, bare.dtype, content), list(bare.flat) if bare.dtype == object else [], bare.nbytes)


class _TablePickler(pickle.Pickler):
    def persistent_id(self, thing: object) -> int | None:
        return id(thing) if isinstance(thing, Value) else None


def _read_table(table: object) -> Reading:
    """pandas changes its own internals whenever it is read, so go by what it would save."""
    saved = io.BytesIO()
    _TablePickler(saved).dump(table)
    return Reading(saved.getvalue(), [], 200_000 + 4 * saved.tell())


def _read_subclass_of_value(value: Value) -> Reading:
    """Its number is an input of the program, so only what the subclass adds counts."""
    own = [base for base in type(value).__mro__ if base not in Value.__mro__]
    slots = [name for base in own for name, x in vars(base).items() if isinstance(x, MemberDescriptorType)]
    return _by_identity([type(value), *(getattr(value, name, None) for name in ["__dict__", *slots])])


def _read_logger(logger: logging.Logger) -> Reading:
    return Reading((logger.disabled, logger.manager.disable, logger.getEffectiveLevel()), [])


def _read_buffer(buffer: Buffer) -> Reading:
    return Reading(content := bytes(buffer), [], len(content))


_READERS: list[tuple[type, Callable[..., Reading]]] = [
    (np.ndarray, _read_array),
    (Value, _read_subclass_of_value),
    (logging.Logger, _read_logger),
    (threading.local, lambda local: _by_identity([vars(local)])),
    (ContextVar, lambda variable: _by_identity([variable.get(variable)])),
    (weakref.ref, lambda reference: _by_identity([reference()])),
    (Buffer, _read_buffer),
]
