"""The few operations that Numba lacks: pointers, calls through them, and the bits of a float."""

from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

Address: TypeAlias = Any
GEMM_SYMBOL = "glassgrad_dgemm"


def primitive(declare: Callable[..., Any]) -> Any:
    """`declare` takes the Numba types of the arguments, and returns a signature and an LLVM generator."""
    return intrinsic(prefer_literal=False)(declare)


@primitive
def pointer(typing: Any, array: Any) -> Any:
    """The address of an array's first element."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.make_array(array)(context, builder, args[0]).data

    return types.CPointer(array.dtype)(array), generate


@primitive
def shift(typing: Any, start: Any, count: Any) -> Any:
    """The address `count` elements on from `start`."""
    return start(start, types.intp), lambda context, builder, signature, args: builder.gep(args[0], [args[1]])


@primitive
def call(typing: Any, address: Any, arguments: Any) -> Any:
    """Call the compiled function at `address` with a tuple of arguments."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = cgutils.unpack_tuple(builder, args[1])
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        builder.call(builder.inttoptr(args[0], kind.as_pointer()), values)

    return types.void(address, arguments), generate


@primitive
def slots(typing: Any, bank: Any, numbers: Any, lanes: Any, like: Any) -> Any:
    """The addresses in `bank` of the slots listed at `numbers`: a tuple as long as `like`."""
    result = types.UniTuple(bank, len(like))

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        listed = [builder.load(builder.gep(args[1], [args[2].type(k)])) for k in range(len(like))]
        offsets = [builder.mul(builder.sext(number, args[2].type), args[2]) for number in listed]
        return context.make_tuple(builder, result, [builder.gep(args[0], [offset]) for offset in offsets])

    return result(bank, numbers, types.intp, like), generate


@primitive
def read(typing: Any, addresses: Any, index: Any) -> Any:
    """The tuple of `address[index]`, for each of a tuple of addresses."""
    result = types.UniTuple(types.float64, len(addresses))

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        starts = cgutils.unpack_tuple(builder, args[0])
        return context.make_tuple(builder, result, [builder.load(builder.gep(at, [args[1]])) for at in starts])

    return result(addresses, types.intp), generate


@primitive
def leading(typing: Any, address: Any, like: Any) -> Any:
    """The floats from `address` on: a tuple as long as `like`."""
    result = types.UniTuple(types.float64, len(like))

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        floats = [builder.load(builder.gep(args[0], [cgutils.intp_t(k)])) for k in range(len(like))]
        return context.make_tuple(builder, result, floats)

    return result(address, like), generate


@primitive
def power_of_two(typing: Any, exponent: Any) -> Any:
    """2 to a whole float from -1022 to 1023, made by writing it into a float's exponent bits."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        # Adding 2**52 leaves a whole number in the lowest bits.
        bits = builder.bitcast(builder.fadd(args[0], args[0].type(2.0**52 + 1023)), ir.IntType(64))
        return builder.bitcast(builder.shl(bits, bits.type(52)), args[0].type)

    return types.float64(types.float64), generate


@primitive
def gemm(typing: Any, arguments: Any) -> Any:
    """BLAS's dgemm, on a tuple of its arguments. Fortran takes each by address."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        addresses = []
        for kind, value in zip(arguments, cgutils.unpack_tuple(builder, args[0]), strict=True):
            if isinstance(kind, types.Integer):
                value = context.cast(builder, value, kind, types.int32)
            address = value if isinstance(kind, types.CPointer) else cgutils.alloca_once_value(builder, value)
            addresses.append(builder.bitcast(address, cgutils.voidptr_t))
        function = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] * len(addresses))
        builder.call(cgutils.get_or_insert_function(builder.module, function, GEMM_SYMBOL), addresses)

    return types.void(arguments), generate
