"""The short lists that the compiler relies on. Whatever is on none of them, and is not Python code, is not replayed."""

import datetime
import decimal
import logging
import operator
import random
import re
import threading
import types
from collections import OrderedDict, defaultdict, deque, namedtuple
from functools import lru_cache
from typing import Any

import numpy as np

from autograd.interop.dtypes import REAL
from autograd.value import Value

# Libraries whose functions depend on their arguments alone, apart from the exceptions below.
_PURE = {
    "abc", "autograd", "bisect", "builtins", "cmath", "collections", "contextlib", "copy", "dataclasses", "decimal",
    "enum", "fractions", "functools", "heapq", "itertools", "logging", "math", "nn", "numbers", "numpy", "operator",
    "pandas", "re", "scipy.special", "statistics", "string", "types", "typing", "warnings",
}  # fmt: skip
_IMPURE = re.compile(
    r"numpy\.(random.*|load.*|genfromtxt|from(file|regex)|memmap|datetime64)|pandas\.(read_.*|Timestamp)"
    r"|builtins\.(open|input|eval|exec|globals|id|breakpoint|__import__)"
)

# These read attributes that the code does not name.
_REFLECTIVE = {
    "getattr",
    "vars",
    "dir",
    "attrgetter",
    "methodcaller",
    "asdict",
    "astuple",
    "replace",
    "copy",
    "deepcopy",
}

# Nothing inside these can change a result.
INERT = (
    Value, *REAL, complex, str, bytes, type(None), type(...), type(NotImplemented), range, slice, np.number, np.dtype,
    np.datetime64, np.timedelta64,
    decimal.Decimal, datetime.date, datetime.timedelta, re.Pattern, logging.Logger, types.CodeType, types.UnionType,
    types.GenericAlias, type(threading.Lock()), type(threading.RLock()), types.MemberDescriptorType,
    types.GetSetDescriptorType, types.MethodDescriptorType, types.WrapperDescriptorType,
    type(vars(namedtuple("Record", "field"))["field"]),
)  # fmt: skip

# These are watched exactly.
CONTAINERS = (list, dict, set, deque, bytearray)
_WATCHED_BASES = {*CONTAINERS, object, tuple, frozenset, OrderedDict, defaultdict, types.SimpleNamespace, np.ndarray}
_NATIVE = (types.BuiltinFunctionType, types.MethodDescriptorType, types.WrapperDescriptorType)


def is_pure_library(module: object) -> bool:
    """Whether a module, by its name, is on the list."""
    parts = str(module).lstrip("_").split(".")
    return (parts[0] in _PURE or ".".join(parts[:2]) in _PURE) and parts[:2] != ["numpy", "random"]


def is_pure(thing: Any) -> bool:
    """Whether a function or a class is from one of those libraries, and not among the exceptions."""
    if hasattr(type(thing), "cache_info"):  # what it has kept may change, and a trace would leave proxies in it
        return False
    if isinstance(thing, np.ufunc):
        return "(vectorized)" not in thing.__name__
    module = (
        thing.__globals__.get("__name__") if isinstance(thing, types.FunctionType) else getattr(thing, "__module__", "")
    )
    return is_pure_library(module) and not _IMPURE.fullmatch(
        f"{str(module).split('.')[0]}.{getattr(thing, '__name__', '')}"
    )


def is_ours(module: object) -> bool:
    """Whether a module is part of `nn`, whose code is trusted, but is read for the attributes that it uses."""
    return str(module).startswith("nn.")


def is_exception(thing: Any) -> bool:
    """Whether a function or a class is one of the exceptions in a pure library."""
    module = thing.__globals__.get("__name__") if isinstance(thing, types.FunctionType) else thing.__module__
    return is_pure_library(module) and not is_pure(thing)


def is_reflective(thing: Any) -> bool:
    """Whether a function reads attributes that its caller does not name."""
    if isinstance(thing, (operator.attrgetter, operator.methodcaller)):
        return True
    is_named = isinstance(thing, (type, types.FunctionType, types.BuiltinFunctionType))
    return is_named and thing.__name__ in _REFLECTIVE and is_pure(thing) and thing.__module__ != "numpy"


def is_seeded_by_argument(thing: Any) -> bool:
    """Whether it makes a generator, which is repeatable if it is given a seed."""
    return thing is np.random.default_rng or thing is np.random.RandomState or thing is random.Random


@lru_cache(maxsize=1024)
def has_unread_code(kind: type) -> bool:
    """Whether a class has methods from a trusted library, which may then use any of an object's attributes."""
    bases = [base for base in kind.__mro__ if base.__module__ not in ("builtins", "types", "abc", "typing")]
    return any(is_pure(base) and not is_ours(base.__module__) for base in bases)


@lru_cache(maxsize=1024)
def is_plain(kind: type) -> bool:
    """Whether all that an object of this class holds is in its attributes, or in a container that it extends."""
    return all(
        base in _WATCHED_BASES or not any(isinstance(x, _NATIVE) and _is_own(x, base) for x in vars(base).values())
        for base in kind.__mro__
    )


def _is_own(method: Any, base: type) -> bool:
    return getattr(method, "__objclass__", getattr(method, "__self__", None)) is base
