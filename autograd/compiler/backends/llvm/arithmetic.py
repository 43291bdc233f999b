"""Ops as LLVM instructions, on one number or on a vector of them."""

import struct
from collections.abc import Callable
from typing import Any

from autograd import rules, special
from autograd.compiler.backends import decompositions
from autograd.compiler.backends.decompositions import Emitted, Emitter
from autograd.compiler.backends.llvm import vector_math
from autograd.compiler.backends.llvm.builder import Builder, Register
from autograd.custom import CustomOp

_INSTRUCTIONS: dict[Any, str] = {rules.add: "fadd", rules.sub: "fsub", rules.mul: "fmul", rules.div: "fdiv"}
_LOGIC: dict[Any, str] = {rules.both: "and", rules.either: "or"}
_PREDICATES: dict[Any, str] = {
    rules.less: "olt", rules.less_equal: "ole", rules.greater: "ogt", rules.greater_equal: "oge",
    rules.equal: "oeq", rules.not_equal: "une",
}  # fmt: skip
_INTRINSICS: dict[Any, str] = {
    rules.absolute: "fabs", rules.sqrt: "sqrt", rules.floor: "floor", decompositions.copysign: "copysign",
    decompositions.fma: "fmuladd",
}  # fmt: skip

# The C library has these, for one number at a time. Python calls the same functions.
_C_LIBRARY = {
    rules.exp, rules.log, rules.tanh, rules.log1p, rules.expm1, decompositions.erfc, rules.log2, rules.log10,
    rules.power,
    rules.sin, rules.cos, rules.tan, rules.asin, rules.acos, rules.atan, rules.atan2, rules.hypot, rules.sinh,
    rules.cosh, rules.asinh, rules.acosh, rules.atanh, special.erf, special.lgamma, decompositions.fmod,
}  # fmt: skip
_QUICKER_DECOMPOSED = {rules.log1p, rules.expm1, decompositions.erfc}  # on vectors


def vector(width: int, item: str = "double") -> str:
    """The type of `width` items."""
    return item if width == 1 else f"<{width} x {item}>"


def width_of(x: Register) -> int:
    """How many items a register holds."""
    return int(x.type[1:].split()[0]) if x.type[0] == "<" else 1


def literal(number: float, width: int = 1, item: str = "double") -> Register:
    """A constant in every lane."""
    text = f"0x{struct.pack('>d', number).hex()}" if item == "double" else str(number)
    return Register(vector(width, item), text if width == 1 else f"<{', '.join([f'{item} {text}'] * width)}>")


class Arithmetic(Emitter):
    """The handle of each number is a Register: of doubles, or of truths that have not yet been needed as numbers."""

    def __init__(self, builder: Builder, declarations: set[str], callback: Callable[[CustomOp], int]) -> None:
        self.b, self._declarations, self._callback = builder, declarations, callback
        self._opposites: dict[Register, Emitted] = {}

    def combine(self, op: Any, *registers: Register) -> Register:
        """An op on registers."""
        return self.number(op(*(Emitted(self, x) for x in registers)))

    def number(self, x: Any, width: int = 1) -> Register:
        """An Emitted number or a float as doubles, at least `width` of them."""
        if not isinstance(x, Emitted):
            return literal(x, width)
        register = x.handle
        if "i1" in register.type:
            register = self.b.select(register, literal(1.0, width_of(register)), literal(0.0, width_of(register)))
        return self.spread(register, width)

    def spread(self, x: Register, width: int) -> Register:
        """A lone item in every lane."""
        if width_of(x) >= width:
            return x
        first = self.b.pure(vector(width, x.type), f"insertelement {vector(width, x.type)} undef, {x}, i32 0", x)
        return self.shuffle(first, first, [0] * width)

    def shuffle(self, a: Register, b: Register, picks: list[int]) -> Register:
        """Some lanes of two vectors, numbered on from the first through the second."""
        if len(picks) == 1:
            return self.b.pure("double", f"extractelement {a}, i32 {picks[0]}", a)
        places = f"{vector(len(picks), 'i32')} <{', '.join(f'i32 {pick}' for pick in picks)}>"
        return self.b.pure(vector(len(picks), a.type.split()[-1][:-1]), f"shufflevector {a}, {b}, {places}", a, b)

    def lanes(self, x: Register) -> list[Register]:
        """The numbers of a vector, one by one."""
        return [x] if width_of(x) == 1 else [self.shuffle(x, x, [lane]) for lane in range(width_of(x))]

    def joined(self, numbers: list[Register]) -> Register:
        """Some numbers as a vector."""
        if len(numbers) == 1:
            return numbers[0]
        result = Register(vector(len(numbers)), "undef")
        for lane, number in enumerate(numbers):
            result = self.b.pure(result.type, f"insertelement {result}, {number}, i32 {lane}", result, number)
        return result

    def transposed(self, rows: list[Register]) -> list[Register]:
        """The columns of a square of vectors. Each pass swaps the off-diagonal blocks of one size."""
        rows, width = list(rows), len(rows)
        for size in (1 << power for power in range(width.bit_length() - 1)):
            low = [lane + width - size if lane & size else lane for lane in range(width)]
            for i in (i for i in range(width) if not i & size):
                a, b = rows[i], rows[i + size]
                rows[i], rows[i + size] = self.shuffle(a, b, low), self.shuffle(a, b, [lane + size for lane in low])
        return rows

    def across_lanes(self, op: Any, x: Register) -> Register:
        """The sum, or the maximum or minimum, of the numbers in a vector."""
        while half := width_of(x) // 2:
            x = self.combine(op, self.shuffle(x, x, [*range(half)]), self.shuffle(x, x, [*range(half, 2 * half)]))
        return x

    def constant(self, number: float) -> Emitted:
        return Emitted(self, literal(number))

    def emit(self, op: Any, *args: Any) -> Any:
        width = max(width_of(x.handle) for x in args if isinstance(x, Emitted))
        if width > 1 and op in vector_math.DECOMPOSITIONS:
            return vector_math.DECOMPOSITIONS[op](*args)
        found = self._instruction(op, args, width)
        return found and Emitted(self, found)

    def _instruction(self, op: Any, args: tuple[Any, ...], width: int) -> Register | None:
        b, truths = self.b, vector(width, "i1")
        if op in _LOGIC:
            return b.binary(_LOGIC[op], *(self._truth(x, width) for x in args))  # type: ignore[arg-type]
        if op is rules.negation:
            return b.binary("xor", self._truth(args[0], width), literal(1, width, "i1"))
        if op is rules.where:
            return b.select(self._truth(args[0], width), *(self.number(x, width) for x in args[1:]))

        def numbers() -> Any:
            return [self.number(x, width) for x in args]

        if op in _INSTRUCTIONS:
            return b.binary(_INSTRUCTIONS[op], *numbers())
        if op in _PREDICATES:
            return b.binary(f"fcmp {_PREDICATES[op]}", *numbers(), kind=truths)  # type: ignore[misc]
        if op is rules.neg:
            self._opposites[result := b.pure(vector(width), f"fneg {numbers()[0]}", *numbers())] = args[0]
            return result
        if op is rules.absolute and args[0].handle in self._opposites:  # so sigmoid(x) and sigmoid(-x) share their work
            return self._instruction(op, (self._opposites[args[0].handle],), width)
        if op in _INTRINSICS:
            return self.call(f"llvm.{_INTRINSICS[op]}.{f'v{width}' * (width > 1)}f64", numbers())
        if op in vector_math.ON_BITS:
            bits = b.cast("bitcast", numbers()[0], vector(width, "i64"))
            for operation, operand in vector_math.ON_BITS[op]:
                bits = b.binary(operation, bits, literal(operand, width, "i64"))
            return b.cast("bitcast", bits, vector(width))
        if isinstance(op, CustomOp) or (op in _C_LIBRARY and (width == 1 or op not in _QUICKER_DECOMPOSED)):
            by_lane = zip(*map(self.lanes, numbers()), strict=True)
            return self.joined([self._call_out(op, list(lane)) for lane in by_lane])
        return None

    def _truth(self, x: Any, width: int) -> Register:
        if not isinstance(x, Emitted):
            return literal(int(x != 0), width, "i1")
        return self.spread((x if "i1" in x.handle.type else x != 0).handle, width)

    def _call_out(self, op: Any, args: list[Register]) -> Register:
        if not isinstance(op, CustomOp):
            return self.call(op.name, args)
        pointer = f"inttoptr (i64 {self._callback(op)} to double ({', '.join(x.type for x in args)})*)"
        return self.b.here("double", f"call double {pointer}({', '.join(map(str, args))})")

    def call(self, name: str, args: list[Register]) -> Register:
        """A pure function of LLVM or of the C library, whose result has the type of its first argument."""
        self._declarations.add(f"declare {args[0].type} @{name}({', '.join(x.type for x in args)}) nounwind")
        return self.b.pure(args[0].type, f"call {args[0].type} @{name}({', '.join(map(str, args))})", *args)
