"""Turning templates and rules into machine code, and keeping that code on disk."""

import hashlib
import math
import sys
import threading
import uuid
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from types import BuiltinFunctionType, FunctionType
from typing import Any

import llvmlite.binding
import numba
import numpy as np
from numba import types
from numba.core import event
from numba.extending import get_cython_function_address

from autograd import rules
from autograd.compiler import products, tape
from autograd.compiler.errors import TraceError
from autograd.compiler.native import instructions, intrinsics, kernel, matmul, vectormath
from autograd.compiler.tape import LARGE_PRODUCT, LOOKUP, PRODUCT, SPREAD
from autograd.compiler.watch import Watch
from autograd.functions import rebind
from autograd.op import Op
from autograd.reductions import DOT, TAKE

_FLOATS, _INT = types.CPointer(types.float64), types.intp
_INSTRUCTION = types.void(types.CPointer(types.int32), types.CPointer(types.int32), _FLOATS, _FLOATS, _INT, _INT)
_UPDATE = types.void(_FLOATS, _INT, _FLOATS, _INT, _INT, _FLOATS, _FLOATS)
_CODE, _MATRIX, _VECTOR, _INDICES = types.int32[:, ::1], types.float64[:, ::1], types.float64[::1], types.int64[::1]
_PROGRAM = types.Tuple([*[_CODE] * 4, types.int32[::1], _INDICES, _INDICES, *[types.int64] * 4])
_BATCH = (_PROGRAM, _VECTOR, _MATRIX, _INDICES, _MATRIX)

_TEMPLATES = {
    SPREAD: (instructions.spread_forward, instructions.spread_backward),
    PRODUCT: (instructions.product_forward, instructions.product_backward),
    LARGE_PRODUCT: (instructions.product_forward, instructions.product_backward),
    DOT: (instructions.dot_forward, instructions.dot_backward),
    TAKE: (instructions.take_forward, instructions.take_backward),
    LOOKUP: (instructions.take_forward, instructions.take_backward),
}

# Numba's cache sees edits to a template's own file alone, so each name carries a digest of all of these.
_SOURCES = [rules.__file__, tape.__file__, products.__file__, *map(str, sorted(Path(__file__).parent.glob("*.py")))]

# Numba's integers overflow where Python's do not, so in custom ops these give whole floats where they can.
_ROUNDERS = {math.floor: np.floor, math.ceil: np.ceil, math.trunc: np.trunc, int: np.trunc, round: np.round}

_lock = threading.RLock()
_built: dict[str, Any] = {}
_custom: dict[Op, tuple[Watch, Any]] = {}


def instruction(kind: Any, backward: bool, single: bool) -> Any:
    """The compiled function for one kind of instruction. It has an `address`, valid while it is alive."""
    if blas := kind is LARGE_PRODUCT:
        _link_blas()
    if kind in _TEMPLATES:
        return _build(_TEMPLATES[kind][backward], "blas" * blas, _INSTRUCTION, BLAS=blas)
    inputs = (0,) * len(kind.partials)
    if kind.is_custom:
        return _build_custom(kind, inputs)
    build = partial(_build, name=kind.name + "_single" * single, signature=_INSTRUCTION, INPUTS=inputs, SINGLE=single)
    if not backward:
        return build(instructions.forward, VALUE=_helper(kind.value))
    passes = [_helper(instructions.pass_nothing)] * 3
    for position, rule in enumerate(kind.partials):
        if rule is not rules.flat:
            passes[position] = _inlined(instructions.pass_back, PARTIAL=_helper(rule))
    return build(instructions.backward, FIRST=passes[0], SECOND=passes[1], THIRD=passes[2])


def update(rule: Callable[..., Any], settings: int, memories: int) -> Any:
    """The compiled loop of an optimizer's update rule."""
    name = f"{rule.__name__}_{memories}_{_digest(rule.__code__.co_filename)}"
    return _build(kernel.update, name, _UPDATE, RULE=_helper(rule), SETTINGS=(0,) * settings, MEMORIES=memories)


@cache
def run() -> Any:
    """The compiled `kernel.run`."""
    return _build(kernel.run, "", types.float64(*_BATCH, _MATRIX), from_python=True)


@cache
def descend() -> Any:
    """The compiled `kernel.descend`."""
    signature = types.int64(*_BATCH, _INDICES, _VECTOR, types.int64, types.int64[:, ::1], _MATRIX, _VECTOR)
    return _build(kernel.descend, "", signature, from_python=True, run=run())


def _build(template: Any, name: str, signature: Any, from_python: bool = False, **given: Any) -> Any:
    name = f"{template.__name__}_{name}_{_digest(*_SOURCES)}"
    with _lock:
        if name not in _built:
            function = rebind(template, _helper, **given)
            function.__qualname__ = name
            compiler = numba.njit if from_python else numba.cfunc
            options = _options(template) | ({"nogil": True} if from_python else {})
            with event.install_listener("numba:run_pass", _Announcer()):
                try:
                    _built[name] = compiler(signature, cache=True, **options)(function)
                except (RuntimeError, OSError):  # there is nowhere to write the cache
                    _built[name] = compiler(signature, **options)(function)
        return _built[name]


def _build_custom(op: Op, inputs: tuple[int, ...]) -> Any:
    """Never from the disk, and afresh whenever something that the value function names has changed."""

    def build(rounders: dict[Any, Any]) -> Any:
        def helper(thing: Any) -> Any:
            if isinstance(getattr(thing, "op", None), Op):
                return helper(thing.op.value)
            if not isinstance(thing, FunctionType) or thing.__module__.startswith("numpy"):
                return next((twin for original, twin in rounders.items() if thing is original), thing)
            builtins = {f.__name__: helper(f) for f in (int, round) if f.__name__ not in thing.__globals__}
            return numba.njit(error_model="numpy", boundscheck=True)(rebind(thing, helper, **builtins))

        function = rebind(instructions.custom_forward, VALUE=helper(op.value), INPUTS=inputs)
        return numba.cfunc(_INSTRUCTION, error_model="numpy")(function)

    with _lock:
        if op not in _custom or _custom[op][0].changed():
            try:
                try:
                    _custom[op] = Watch(op), build(_ROUNDERS)
                except numba.TypingError:  # it needs a true integer, as for an index
                    _custom[op] = Watch(op), build({})
            except Exception as error:
                code = getattr(op.value, "__code__", None)
                where = f'\n  File "{code.co_filename}", line {code.co_firstlineno}' if code else ""
                raise TraceError(
                    f"Numba cannot compile the value function of the op {op.name!r}.{where}\n"
                    "Write it with floats, arithmetic and the math module."
                ) from error
        return _custom[op][1]


def _helper(thing: Any) -> Any:
    """What a name means in compiled code: an op is its value function, and any function is compiled too."""
    if not isinstance(thing, (FunctionType, BuiltinFunctionType)):
        return thing
    function = thing.op.value if hasattr(thing, "op") else thing
    function = vectormath.REPLACEMENTS.get(function, function)
    return _inlined(function) if isinstance(function, FunctionType) else function


@cache
def _inlined(function: Any, **given: Any) -> Any:
    copy = rebind(function, _helper, **given)
    copy.__qualname__ = f"helper_{uuid.uuid4().hex}"  # code cached by different runs must not share a symbol
    return numba.njit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_options(function))(copy)


def _options(function: Any) -> dict[str, Any]:
    """Arithmetic is rounded just as Python's is, except in sums of products and in our own exp."""
    flags = {"contract", "reassoc"} if function in instructions.SUMS_OVER_LANES + matmul.SUMS_OVER_LANES else set()
    if function.__module__ == vectormath.__name__:
        flags = {"contract"}
    return {"error_model": "numpy", "fastmath": flags or False}


@cache
def _digest(*paths: str) -> str:
    return hashlib.sha256(b"".join(Path(path).read_bytes() for path in paths)).hexdigest()[:12]


@cache
def _link_blas() -> None:
    address = get_cython_function_address("scipy.linalg.cython_blas", "dgemm")
    llvmlite.binding.add_symbol(intrinsics.GEMM_SYMBOL, address)


class _Announcer(event.Listener):  # type: ignore[misc]
    """Says, once, why the program has paused. Numba calls it only when the cache has missed."""

    announced = False

    def on_start(self, _: object) -> None:
        if not _Announcer.announced:
            _Announcer.announced = True
            print("glassgrad: Numba is compiling the kernel for these ops (a few seconds, once)", file=sys.stderr)

    def on_end(self, _: object) -> None:
        pass
