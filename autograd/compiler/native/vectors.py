"""A Numba type for eight floats in vector registers. LLVM maps it onto whatever registers the processor has."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from autograd.compiler.native.intrinsics import primitive

WIDTH = 8
_FLOATS = ir.VectorType(ir.DoubleType(), WIDTH)


class _VectorType(types.Type):  # type: ignore[misc]
    pass


_vector = _VectorType("vector")
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


@primitive
def zeros(typing: Any) -> Any:
    """A vector of zeros."""
    return _vector(), lambda context, builder, signature, args: _FLOATS(None)


@primitive
def load(typing: Any, address: Any) -> Any:
    """The vector at `address`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(builder.bitcast(args[0], _FLOATS.as_pointer()), align=8)

    return _vector(address), generate


@primitive
def store(typing: Any, address: Any, vector: Any) -> Any:
    """Write a vector to `address`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[1], builder.bitcast(args[0], _FLOATS.as_pointer()), align=8)

    return types.void(address, vector), generate


@primitive
def fma(typing: Any, number: Any, vector: Any, total: Any) -> Any:
    """`number * vector + total`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        spread = _FLOATS(None)
        for lane in range(WIDTH):
            spread = builder.insert_element(spread, args[0], cgutils.int32_t(lane))
        return builder.fadd(builder.fmul(spread, args[1], flags=["contract"]), args[2], flags=["contract"])

    return _vector(types.float64, vector, total), generate


def _scratch(typing: Any, vectors: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        room = cgutils.alloca_once(builder, _FLOATS, vectors.literal_value)  # aligned, as vectors are
        return builder.bitcast(room, ir.DoubleType().as_pointer())

    return types.CPointer(types.float64)(vectors), generate


scratch = intrinsic(prefer_literal=True)(_scratch)  # the address of room on the stack for so many vectors
