"""A program as an ONNX model, in float64, with a free batch dimension.

Whatever is uniform is worked out here and stored. What varies is a tensor with a row for each sample.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from autograd import rules
from autograd.compiler.backends import decompositions
from autograd.compiler.backends.decompositions import Emitted, Emitter
from autograd.compiler.data import shapes
from autograd.compiler.ir import interpreter
from autograd.compiler.ir.program import IDENTITY, Lookup, Loop, Map, Product, Program, Simple, unrolled
from autograd.compiler.ir.terms import fold, rebuilt
from autograd.compiler.passes.initialise import initialise
from autograd.interop.dtypes import Floats, Integers

_OPSET, _IR_VERSION = 17, 8
_ARITHMETIC: dict[Any, str] = {
    rules.add: "Add", rules.sub: "Sub", rules.mul: "Mul", rules.div: "Div", rules.neg: "Neg", rules.power: "Pow",
    rules.absolute: "Abs", rules.sqrt: "Sqrt", rules.floor: "Floor", rules.exp: "Exp", rules.log: "Log",
    rules.sin: "Sin", rules.cos: "Cos",
}  # fmt: skip
_COMPARISONS: dict[Any, str] = {
    rules.less: "Less", rules.less_equal: "LessOrEqual", rules.greater: "Greater", rules.equal: "Equal",
    rules.greater_equal: "GreaterOrEqual",
}  # fmt: skip
_LOGIC: dict[Any, str] = {rules.both: "And", rules.either: "Or", rules.negation: "Not"}
_REDUCTIONS: dict[Any, str] = {rules.maximum: "ReduceMax", rules.minimum: "ReduceMin"}


def to_onnx(program: Program, weights: Floats, row: Sequence[int], result: shapes.Shape) -> bytes:
    """The model takes "input", of the shape `row` for each sample, and has an output for each array of `result`.

    A sample that misses every path, as with an index out of range, gives NaN.
    """
    import onnx

    outputs = shapes.named_arrays(result, "output")
    if outputs == {"output": (1,)}:
        outputs = {"output": ()}
    writer = _Writer(onnx, program, weights)
    results = writer.read(program.outputs["results"])
    if program.outputs["missed"].size:
        results = rules.where(writer.read(program.outputs["missed"]), np.nan, results)
    start = 0
    for name, shape in outputs.items():
        part = writer.gather(writer.number(results), np.arange(start, start := start + int(np.prod(shape))))
        writer.node("Identity", writer.reshape(part, shape), name=name)

    def described(name: str, shape: Sequence[int]) -> Any:
        return onnx.helper.make_tensor_value_info(name, onnx.TensorProto.DOUBLE, ["batch", *shape])

    ends = [described("input", row)], [described(*each) for each in outputs.items()]
    graph = onnx.helper.make_graph(writer.nodes, "glassgrad", *ends, writer.initializers)
    opset = onnx.helper.make_opsetid("", _OPSET)
    model = onnx.helper.make_model(graph, producer_name="glassgrad", opset_imports=[opset], ir_version=_IR_VERSION)
    return model.SerializeToString()  # type: ignore[no-any-return]


class _Writer(Emitter):
    """The handle of a number is the name of its tensor, and whether that holds truths."""

    def __init__(self, onnx: Any, program: Program, weights: Floats) -> None:
        self._onnx, self._program = onnx, program
        self.nodes: list[Any] = []
        self.initializers: list[Any] = []
        self._known: dict[Any, str] = {}
        # onnxruntime drops `x + 0` and `x * 1`, judging in float32. What only rounds to those needs another form.
        self._near: dict[int, set[str]] = {0: set(), 1: set()}

        before, for_rows, _ = program.stages()
        uniform = np.flatnonzero(~program.varying)
        setup = replace(
            program, code=tuple(before), inputs={"weights": program.inputs["weights"]}, outputs={"all": uniform}
        )
        self._numbers = np.zeros(len(program.block))
        self._numbers[uniform] = interpreter.evaluate(initialise(setup), {"weights": weights})["all"]

        # Each varying slot is a column of one of these tensors.
        self._tensors: list[tuple[str, int]] = []
        self._tensor, self._column = np.zeros((2, len(program.block)), int)
        self._write(program.inputs["row"], self.reshape("input", [len(program.inputs["row"])]))
        for each in for_rows:
            for instruction in unrolled(each, range(each.rounds)) if isinstance(each, Loop) else [each]:
                self._instruction(instruction)

    def _instruction(self, instruction: Simple) -> None:
        match instruction:
            case Map((statement,)):
                (value,) = fold([statement.value], lambda load: self.read(load.index), rebuilt)
                tensor, target = self.number(value), statement.target
                if not any(map(self._program.is_varying, instruction.reads)) or statement.combine:
                    batch = self.node("Shape", "input", end=1)
                    tensor = self.node(
                        "Expand", tensor, self.node("Concat", batch, self.stored(np.array([len(target)])), axis=0)
                    )
                self._write(
                    *(self._reduced(tensor, target, statement.combine) if statement.combine else (target, tensor))
                )
            case Product(out, a, b):
                product = self.node(
                    "MatMul", self.reshape(self.read(b).handle[0], b.shape), self.stored(self._numbers[a].T)
                )
                self._write(out, self.reshape(product, [out.size]))
            case Lookup(rows, table, key):
                clamped = rules.where(self.read(key) > 0, rules.minimum(self.read(key), len(table) - 1), 0.0)
                places = self.node("Cast", self.number(clamped), to=self._onnx.TensorProto.INT64)
                self._write(
                    rows, self.reshape(self.node("Gather", self.stored(self._numbers[table]), places), [rows.size])
                )

    def _reduced(self, terms: str, target: Integers, combine: Any) -> tuple[Integers, str]:
        starts = np.flatnonzero(np.diff(target, prepend=-1))
        lengths = np.diff(starts, append=len(target))
        is_real = np.arange(lengths.max()) < lengths[:, None]
        if is_real.all():
            terms = self.reshape(terms, is_real.shape)
        else:
            padded = self.gather(terms, np.where(is_real, starts[:, None] + np.arange(lengths.max()), 0))
            terms = self.node("Where", self.stored(is_real), padded, self.stored(np.array(IDENTITY[combine])))
        if combine is rules.add:
            return target[starts], self.node("ReduceSum", terms, self.stored(np.array([2])), keepdims=0)
        # Runtimes differ on whether the greatest of some numbers and a NaN is NaN.
        each = Emitted(self, (terms, False))
        nans = self.node(
            "ReduceSum", self.number(rules.where(each != each, each, 0.0)), self.stored(np.array([2])), keepdims=0
        )
        return target[starts], self.node("Add", self.node(_REDUCTIONS[combine], terms, axes=(2,), keepdims=0), nans)

    def _write(self, slots: Integers, tensor: str) -> None:
        self._tensor[slots], self._column[slots.ravel()] = len(self._tensors), np.arange(slots.size)
        self._tensors.append((tensor, slots.size))

    def read(self, index: Integers) -> Any:
        """The numbers in some slots, side by side."""
        index = index.ravel()
        if not self._program.is_varying(index):
            return Emitted(self, (self.stored(self._numbers[index]), False))
        used, which = np.unique(self._tensor[index], return_inverse=True)
        names, sizes = zip(*(self._tensors[i] for i in used), strict=True)
        whole = names[0] if len(names) == 1 else self.node("Concat", *names, axis=1)
        columns = (np.cumsum(sizes) - sizes)[which] + self._column[index]
        return Emitted(
            self, (whole if np.array_equal(columns, np.arange(sum(sizes))) else self.gather(whole, columns), False)
        )

    def gather(self, tensor: str, columns: Integers) -> str:
        return self.node("Gather", tensor, self.stored(columns.astype(np.int64)), axis=1)

    def reshape(self, tensor: str, shape: Sequence[int]) -> str:
        return self.node("Reshape", tensor, self.stored(np.array([0, *shape], np.int64)))

    def node(self, kind: str, *inputs: str, name: str = "", **attributes: Any) -> str:
        key = kind, inputs, name, *attributes.items()
        if key not in self._known:
            self._known[key] = name or f"{kind}_{len(self.nodes)}"
            self.nodes.append(self._onnx.helper.make_node(kind, inputs, [self._known[key]], **attributes))
        return self._known[key]

    def stored(self, array: Any) -> str:
        key = array.dtype.kind, array.shape, array.tobytes()
        if key not in self._known:
            self._known[key] = f"constant_{len(self.initializers)}"
            self.initializers.append(self._onnx.numpy_helper.from_array(array, self._known[key]))
            for neutral, names in self._near.items():
                if array.size == 1 and 0 < abs(array.item() - neutral) < (1e-7 if neutral else 1e-44):
                    names.add(self._known[key])
        return self._known[key]

    def constant(self, number: float) -> Emitted:
        return Emitted(self, (self.stored(np.array(number)), False))

    def number(self, x: Any) -> str:
        name, is_truth = (x if isinstance(x, Emitted) else self.constant(x)).handle
        return self.node("Cast", name, to=self._onnx.TensorProto.DOUBLE) if is_truth else name

    def _truth(self, x: Any) -> str:
        x = x if isinstance(x, Emitted) else self.constant(x)
        return (x if x.handle[1] else x != 0).handle[0]  # type: ignore[no-any-return]

    def emit(self, op: Any, *args: Any) -> Any:
        if op is rules.not_equal:
            return ~rules.equal(*args)
        if op is rules.where:
            return Emitted(self, (self.node("Where", self._truth(args[0]), *map(self.number, args[1:])), False))
        if op in _LOGIC:
            return Emitted(self, (self.node(_LOGIC[op], *map(self._truth, args)), True))
        if op is decompositions.fmod:
            return Emitted(self, (self.node("Mod", *map(self.number, args), fmod=1), False))
        if not (kind := _ARITHMETIC.get(op) or _COMPARISONS.get(op)):
            return None
        inputs = list(map(self.number, args))
        if kind in ("Add", "Sub") and not self._near[0].isdisjoint(inputs):
            kind, inputs = "Sum", [inputs[0], self.node("Neg", inputs[1]) if kind == "Sub" else inputs[1]]
        elif kind in ("Mul", "Div") and not self._near[1].isdisjoint(inputs):
            inputs = [self.node("Neg", name) for name in inputs]
        return Emitted(self, (self.node(kind, *inputs), op in _COMPARISONS))
