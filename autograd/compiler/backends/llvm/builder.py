"""Writing one LLVM function.

LLVM's optimiser would take far longer than the rest of compiling, so it is not run. The two things that it would
have to do are done here as the text is written: a pure instruction is written only once, and outside every loop
that it does not depend on.
"""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple


class Register(NamedTuple):
    """A value of some LLVM type, which is known `depth` loops deep."""

    type: str
    name: str
    depth: int = 0

    def __str__(self) -> str:
        return f"{self.type} {self.name}"


type Integer = Register | int


def integer(x: Integer) -> Register:
    """A whole number as an operand."""
    return x if isinstance(x, Register) else Register("i64", str(x))


@dataclass
class _Scope:
    label: str  # of the basic block that is being written
    lines: list[str] = field(default_factory=list)
    known: dict[str, Register] = field(default_factory=dict)


@dataclass
class Iteration:
    """Inside a loop, set `carried` to the values for the next time round. After it, they are the last ones."""

    counter: Integer
    carried: list[Register]


class Builder:
    """The body of a function."""

    def __init__(self) -> None:
        self._scopes, self._names = [_Scope("entry")], count()

    def text(self) -> str:
        """What has been written."""
        return "\n".join(["entry:", *self._scopes[0].lines])

    def pure(self, kind: str, instruction: str, *operands: Register) -> Register:
        """An instruction whose result depends on its `operands` alone."""
        depth = max([x.depth for x in operands], default=0)
        scope = self._scopes[depth]
        if instruction not in scope.known:
            scope.known[instruction] = result = Register(kind, f"%r{next(self._names)}", depth)
            scope.lines.append(f"{result.name} = {instruction}")
        return scope.known[instruction]

    def here(self, kind: str, instruction: str) -> Register:
        """An instruction that must stay where it is written. If it has no result, its kind is "void"."""
        result = Register(kind, f"%r{next(self._names)}", len(self._scopes) - 1)
        self._scopes[-1].lines.append(instruction if kind == "void" else f"{result.name} = {instruction}")
        return result

    def binary(self, operation: str, a: Register, b: Register, kind: str = "") -> Register:
        """An instruction such as `fadd`, or with the `kind` of its result, a comparison."""
        return self.pure(kind or a.type, f"{operation} {a}, {b.name}", a, b)

    def add(self, a: Integer, b: Integer) -> Integer:
        if isinstance(a, int) and isinstance(b, int):
            return a + b
        return a if b == 0 else b if a == 0 else self.binary("add nsw", integer(a), integer(b))

    def scale(self, a: Integer, factor: int) -> Integer:
        if isinstance(a, int) or not factor:
            return a * factor if factor else 0  # type: ignore[return-value]
        return a if factor == 1 else self.binary("mul nsw", a, integer(factor))

    def select(self, condition: Register, a: Register, b: Register) -> Register:
        return self.pure(a.type, f"select {condition}, {a}, {b}", condition, a, b)

    def smaller(self, a: Integer, b: Integer) -> Register:
        return self.select(self.binary("icmp slt", integer(a), integer(b), "i1"), integer(a), integer(b))

    def larger(self, a: Integer, b: Integer) -> Register:
        return self.select(self.binary("icmp slt", integer(a), integer(b), "i1"), integer(b), integer(a))

    def cast(self, operation: str, x: Register, kind: str) -> Register:
        return x if x.type == kind else self.pure(kind, f"{operation} {x} to {kind}", x)

    def offset(self, pointer: Register, *offsets: Integer) -> Register:
        """A pointer that is so many items further on. The offsets that change least are added first."""
        moving = sorted((x for x in offsets if isinstance(x, Register)), key=lambda x: x.depth)
        fixed = sum(x for x in offsets if isinstance(x, int))
        for x in [*moving, integer(fixed)] if fixed else moving:
            pointer = self.pure(pointer.type, f"getelementptr inbounds {pointer.type[:-1]}, {pointer}, {x}", pointer, x)
        return pointer

    def load(self, pointer: Register, kind: str = "", stable: bool = False) -> Register:
        """What a pointer points at. It is `stable` if this function never writes there."""
        pointer = self.cast("bitcast", pointer, f"{kind}*") if kind else pointer
        instruction = f"load {pointer.type[:-1]}, {pointer}, align 4"
        return (
            self.pure(pointer.type[:-1], instruction, pointer) if stable else self.here(pointer.type[:-1], instruction)
        )

    def store(self, value: Register, pointer: Register) -> None:
        self.here("void", f"store {value}, {self.cast('bitcast', pointer, f'{value.type}*')}, align 8")

    def return_if(self, condition: Register, value: Integer) -> None:
        scope, label = self._scopes[-1], f"on{next(self._names)}"
        scope.lines.append(
            f"br {condition}, label %{label}.out, label %{label}\n{label}.out:\nret {integer(value)}\n{label}:"
        )
        scope.label = label

    def when(self, condition: Register) -> AbstractContextManager[Iteration]:
        """`if condition`, as a loop that runs once or not at all."""
        return self.loop(0, self.cast("zext", condition, "i64"))

    @contextmanager
    def loop(
        self, start: Integer, stop: Integer, step: int = 1, carried: Sequence[Register] = ()
    ) -> Iterator[Iteration]:
        """`for counter in range(start, stop, step)`."""
        if isinstance(start, int) and isinstance(stop, int) and start < stop <= start + step:
            yield Iteration(start, list(carried))
            return
        label, outer, depth = f"loop{next(self._names)}", self._scopes[-1], len(self._scopes)
        firsts = [integer(start), *carried]
        phis = [Register(x.type, f"%r{next(self._names)}", depth) for x in firsts]
        self._scopes.append(body := _Scope(f"{label}.body"))
        yield (iteration := Iteration(phis[0], phis[1:]))
        nexts = [self.binary("add nsw", phis[0], integer(step)), *iteration.carried]
        self._scopes.pop()
        outer.lines += [
            f"br label %{label}\n{label}:",
            *(
                f"{phi.name} = phi {phi.type} [{first.name}, %{outer.label}], [{later.name}, %{body.label}]"
                for phi, first, later in zip(phis, firsts, nexts, strict=True)
            ),
            f"%{label}.more = icmp slt {phis[0]}, {integer(stop).name}",
            f"br i1 %{label}.more, label %{label}.body, label %{label}.end\n{label}.body:",
            *body.lines,
            f"br label %{label}\n{label}.end:",
        ]
        outer.label = f"{label}.end"
        # A result exists only from here on, so nothing that uses it may move further out than this.
        iteration.carried = [phi._replace(depth=depth - 1) for phi in phis[1:]]
