"""From the text of a module to functions that Python can call. This is the only file that uses llvmlite."""

import ctypes
import math
import threading
import weakref
from collections.abc import Callable
from functools import cache, lru_cache
from importlib.util import find_spec
from typing import Any

from autograd.compiler.backends.llvm.kernel import Target
from autograd.custom import CustomOp

GENERIC = Target("generic", "", 2, 16)
_POINTER, _INTEGER = ctypes.c_void_p, ctypes.c_int64
_SIGNATURES = {
    "run": ctypes.CFUNCTYPE(None, *[_POINTER] * 4, _INTEGER, _INTEGER, _POINTER),
    "assist": ctypes.CFUNCTYPE(None, _POINTER),
    "descend": ctypes.CFUNCTYPE(_INTEGER, *[_POINTER] * 5, _INTEGER, _POINTER),
}


@cache
def is_available() -> bool:
    """Whether llvmlite is installed. It has no build for some platforms."""
    return find_spec("llvmlite") is not None


@cache
def _llvm() -> Any:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm


@cache
def host() -> Target:
    """This machine's processor."""
    llvm = _llvm()
    try:
        features = llvm.get_host_cpu_features()
    except RuntimeError:  # LLVM cannot tell on some systems
        return GENERIC
    width = 8 if features.get("avx512f") else 4 if features.get("avx") else 2
    has_many = width == 8 or llvm.get_process_triple().startswith(("aarch64", "arm64"))
    return Target(llvm.get_host_cpu_name(), features.flatten(), width, 32 if has_many else 16)


class MachineCode:
    """Machine code. It is freed with this object."""

    def __init__(self, text: str, target: Target) -> None:
        llvm = _llvm()
        machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
            cpu=target.cpu, features=target.features, opt=2, codemodel="jitdefault", jit=True
        )
        context = llvm.create_context()
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(text, context), machine)
        weakref.finalize(self, _free, self._engine, context).atexit = False
        self._engine.finalize_object()

    def function(self, name: str) -> Any:
        """One of the drivers. It runs without the interpreter's lock."""
        return _SIGNATURES[name](self._engine.get_function_address(name))


def _free(engine: Any, context: Any) -> None:
    engine.close()  # before the context that its module is in


@lru_cache(maxsize=16)
def machine_code(text: str, target: Target) -> MachineCode:
    """A model that is traced again, or another of the same shape, gives the same text."""
    return MachineCode(text, target)


class _Failures(threading.local):
    latest: BaseException | None = None


failures = _Failures()  # an exception cannot pass through machine code, so a callback leaves it here


def callback(op: CustomOp) -> Callable[..., float]:
    """A custom op's value function, as a C function."""

    def value(*numbers: float) -> float:
        try:
            return math.nan if failures.latest else op.compute(*numbers)
        except BaseException as error:
            failures.latest = error
            return math.nan

    return ctypes.CFUNCTYPE(ctypes.c_double, *[ctypes.c_double] * len(op.partials))(value)
