"""Ops, update rules and whole programs as JavaScript functions. No text of the user's goes into them."""

import math
from collections.abc import Callable, Sequence
from types import BuiltinFunctionType
from typing import Any

import numpy as np

from autograd import rules
from autograd.compiler.backends import decompositions
from autograd.compiler.backends.decompositions import Emitted, Emitter
from autograd.compiler.ir.program import Instruction, Lookup, Loop, Map, Product, Program
from autograd.compiler.ir.terms import fold, rebuilt
from autograd.compiler.passes.pipeline import optimise
from autograd.custom import CustomOp
from autograd.interop.dtypes import Integers
from autograd.op import OPS, Op, real

_TEMPLATES: dict[Any, str] = {
    rules.add: "{}+{}", rules.sub: "{}-{}", rules.mul: "{}*{}", rules.div: "{}/{}",
    rules.neg: "-{}", decompositions.fmod: "{}%{}",
    rules.less: "+({}<{})", rules.less_equal: "+({}<={})", rules.greater: "+({}>{})", rules.equal: "+({}==={})",
    rules.greater_equal: "+({}>={})", rules.not_equal: "+({}!=={})", rules.both: "+({}!==0&&{}!==0)",
    rules.either: "+({}!==0||{}!==0)", rules.negation: "+({}===0)", rules.where: "{}!==0?{}:{}",
}  # fmt: skip
_IN_MATH = "abs sqrt floor exp log sin cos tan pow tanh sinh cosh asin acos atan atan2 expm1 log1p log2 log10"


class _Writer(Emitter):
    def __init__(self) -> None:
        self.lines: list[str] = []
        self._known: dict[str, Emitted] = {}

    def constant(self, number: float) -> Emitted:
        return Emitted(self, f"({number!r})".replace("inf", "Infinity").replace("nan", "NaN"))

    def text(self, x: Any) -> str:
        return (x if isinstance(x, Emitted) else self.constant(real(x))).handle  # type: ignore[no-any-return]

    def let(self, expression: str) -> Emitted:
        self.lines.append(f"const t{len(self.lines)}={expression};")
        return Emitted(self, f"t{len(self.lines) - 1}")

    def emit(self, op: Any, *args: Any) -> Any:
        if isinstance(op, CustomOp):  # it can be carried over if its value is written with ops, or is one of math's
            is_native = isinstance(op.value, BuiltinFunctionType) and op.value.__self__ is math
            return (OPS[op.value.__name__] if is_native else op.value)(*args)
        words = list(map(self.text, args))
        if op not in _TEMPLATES and op.name not in _IN_MATH.split():
            return None
        expression = _TEMPLATES[op].format(*words) if op in _TEMPLATES else f"Math.{op.name}({','.join(words)})"
        if expression not in self._known:
            self._known[expression] = self.let(expression)
        return self._known[expression]


def _function(parameters: str, inputs: Sequence[str], body: Callable[..., Any]) -> str:
    writer = _Writer()
    result = body(*(Emitted(writer, name) for name in inputs))
    returned = f"[{','.join(map(writer.text, result))}]" if isinstance(result, (list, tuple)) else writer.text(result)
    return f"({parameters})=>{{{''.join(writer.lines)}return {returned}}}"


def op_functions(op: Op, inputs: int) -> tuple[str, str] | None:
    """`x => value` and `(x, out) => partials`, where x is an array; or None, if only Python can run the op."""
    xs = [f"x[{i}]" for i in range(inputs)]

    def partials(*terms: Any) -> list[Any]:
        return [partial(*terms) for partial in op.partials] or list(op.partials_at((), terms[:-1], terms[-1]))

    try:
        return _function("x", xs, op), _function("x,out", [*xs, "out"], partials)
    except Exception:
        if isinstance(op, CustomOp):
            return None
        raise


def rule_function(results: list[Any], count: int) -> str:
    """An update rule as `x => [w, ...state]`, where x is the `count` numbers [w, grad, t, ...state, ...settings]."""
    xs = [f"x[{i}]" for i in range(count)]
    return _function("x", xs, lambda *given: fold(results, lambda load: given[load.index[0]], rebuilt))


def program_object(program: Program, is_optimised: bool = False) -> str:
    """An object with the program's `size`, `constants` and named `slots`, and its stages as functions of the memory.

    The stage `row` does one row. What it writes to uniform slots adds up from one row to the next.
    """
    program, tables = program if is_optimised else optimise(program), dict[str, str]()

    def item(index: Integers, at: str) -> str:
        flat = index.ravel()
        if len(flat) < 2 or (np.diff(flat) == flat[1] - flat[0]).all():
            return f"{flat[0]}+{flat[-1] - flat[-2] if len(flat) > 1 else 0}*({at})"
        return f"{tables.setdefault(str(flat.tolist()), f'T{len(tables)}')}[{at}]"

    stages = ["".join(_instruction(each, item) for each in stage) for stage in program.stages()]
    slots = ",".join(f"{name}:{index.tolist()}" for name, index in (program.inputs | program.outputs).items())
    constants = ",".join(
        f"[{slot},{_Writer().text(x)}]" for slot, x in zip(program.constant_slots, program.constants, strict=True)
    )
    functions = ",".join(f"{name}(m){{{body}}}" for name, body in zip(["before", "row", "after"], stages, strict=True))
    declared = "".join(f"const {name}=new Int32Array({numbers});" for numbers, name in tables.items())
    fields = f"size:{len(program.block)},constants:[{constants}],slots:{{{slots}}},{functions}"
    return f"(()=>{{{declared}return {{{fields}}}}})()"


def _instruction(instruction: Instruction, item: Callable[[Integers, str], str]) -> str:
    if isinstance(instruction, Loop):
        body = "".join(_instruction(each, item) for each in instruction.body)
        return f"for(let r=0;r<{instruction.rounds};r++){{{body}}}"
    writer, bounds = _Writer(), instruction.bounds

    def store(slot: str, value: Any, combine: Any) -> None:
        value = combine(writer.let(f"m[{slot}]"), value) if combine else value
        writer.lines.append(f"m[{slot}]={writer.text(value)};")

    match instruction:
        case Map(statements):
            count, done = instruction.size, dict[int, Any]()
            for each in statements:
                (value,) = fold([each.value], lambda load: writer.let(f"m[{item(load.index, 'i')}]"), rebuilt, done)
                store(item(each.target, "i"), value, each.combine)
        case Product(out, a, b, combine):
            count, (rows, depth) = len(b), a.shape
            writer.lines.append(f"for(let j=0;j<{rows};j++){{let sum=0;for(let k=0;k<{depth};k++){{")
            factors = writer.let(f"m[{item(a, f'j*{depth}+k')}]"), writer.let(f"m[{item(b, f'i*{depth}+k')}]")
            writer.lines.append(f"sum+={writer.text(instruction.times(*factors))};}}")
            store(item(out, f"i*{rows}+j"), Emitted(writer, "sum"), combine)
            writer.lines.append("}")
        case Lookup(rows_index, table, key, combine):
            count, (entries, columns) = len(key), table.shape
            writer.lines.append(
                f"const k=Math.min(Math.max(m[{item(key, 'i')}]|0,0),{entries - 1});for(let j=0;j<{columns};j++){{"
            )
            ends = item(table, f"k*{columns}+j"), item(rows_index, f"i*{columns}+j")
            source, target = ends[::-1] if instruction.transposed else ends
            store(target, writer.let(f"m[{source}]"), combine)
            writer.lines.append("}")
    start, stop = (0, count) if bounds is None else (item(bounds, "r"), item(bounds, "r+1"))
    return f"for(let i={start};i<{stop};i++){{{''.join(writer.lines)}}}"
