"""Which native code is pure: its result follows from its arguments, and it changes nothing but those.

Python code needs no list, because it is observed as it runs.
"""

import functools
import re
import sysconfig
from types import (
    BuiltinFunctionType,
    FunctionType,
    MethodDescriptorType,
    MethodWrapperType,
    ModuleType,
    WrapperDescriptorType,
)

import numpy as np

from autograd.source import installed_package, is_library, is_ours

_PURE = re.compile(
    r"(abc|array|bisect|builtins|cmath|codecs|collections|copy|datetime|decimal|functools|heapq|itertools|json|math"
    r"|numpy|operator|pandas|re|scipy\.special|sre|statistics|string|struct|types|typing|unicodedata|weakref"
    r"|(nt|posix)\._path_(splitroot|normpath)\w*|thread\.(lock|RLock|_local)|contextvars\.ContextVar)\b"
)
_RANDOM = r"(numpy\.)?random\b(?!.*SeedSequence)|(posix|nt)\.urandom"

# What reaches outside the program. Not even a library on the list above may call these.
_WORLD = re.compile(
    rf"{_RANDOM}|(io|mmap|nt|posix|socket|time)\b(?!\._path_(splitroot|normpath))|warnings\.warn\b|builtins\.(print|input|breakpoint|globals)$"
    r"|.*\.(now|today|utcnow|fromfile|tofile|dump|datetime64)$"
)
CACHED_FUNCTION = type(functools.cache(len))
_STANDARD = sysconfig.get_path("stdlib"), "<frozen "


@functools.cache
def is_trusted(file: str) -> bool:
    """Whether a file is part of glassgrad, NumPy or pandas, whose own variables no result depends on."""
    return is_ours(file) or installed_package(file) == "pandas" or (is_library(file) and not is_standard(file))


@functools.cache
def is_standard(file: str) -> bool:
    """Whether a file is part of the standard library, whose code is trusted if its caller is."""
    return file.startswith(_STANDARD) and not installed_package(file)


def is_pure(name: str) -> bool:
    """Whether the native function or class of this name is on the list."""
    return bool(_PURE.match(name)) and not reaches_outside(name)


def reaches_outside(name: str) -> bool:
    """Whether it uses chance, the clock, a file or the screen."""
    return bool(_WORLD.match(name))


def is_random(name: str) -> bool:
    return bool(re.match(_RANDOM, name))


def native_names(callee: object) -> tuple[str, ...]:
    """The names of the native code that a call runs, such as "math.exp" or "builtins.list.append"."""
    if type(callee) is FunctionType:
        return ()
    if isinstance(callee, type):
        return native_bases(callee)
    if isinstance(callee, (MethodDescriptorType, WrapperDescriptorType, MethodWrapperType)):
        return (f"{name_of(callee.__objclass__)}.{callee.__name__}",)
    if isinstance(callee, BuiltinFunctionType):
        owner = callee.__self__
        if owner is None or isinstance(owner, ModuleType):
            return (name_of(callee),)
        bases = (*owner.__mro__, type) if isinstance(owner, type) else type(owner).__mro__
        defining = next((base for base in bases if callee.__name__ in vars(base)), bases[0])
        return (f"{name_of(defining)}.{callee.__name__}",)
    if isinstance(callee, np.ufunc) or not isinstance(type(callee).__call__, WrapperDescriptorType):
        return ()  # arithmetic; or an object whose __call__ is Python
    if type(callee).__module__ in ("functools", "operator"):  # these may carry the name of what they wrap
        return native_bases(type(callee))
    return (name_of(callee if hasattr(callee, "__qualname__") else type(callee)),)


def native_bases(kind: type) -> tuple[str, ...]:
    """The names of those of a class and its bases that are not written in Python."""
    return _native_bases(kind.__mro__)


@functools.lru_cache(maxsize=4096)
def _native_bases(bases: tuple[type, ...]) -> tuple[str, ...]:
    def is_native(base: type) -> bool:
        methods = (x for x in vars(base).values() if isinstance(x, (MethodDescriptorType, WrapperDescriptorType)))
        is_made_natively = getattr(vars(base).get("__new__"), "__self__", None) is base
        return is_made_natively or any(method.__objclass__ is base for method in methods)

    return tuple(name_of(base) for base in bases if is_native(base))


def name_of(thing: object) -> str:
    """Such as "random.Random". The native half of a module, such as `_random`, goes by the module's name."""
    module = str(getattr(thing, "__module__", None) or "builtins").lstrip("_")
    return f"{module}.{getattr(thing, '__qualname__', '')}"
