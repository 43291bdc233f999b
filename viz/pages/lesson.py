"""All that the step-through page needs: the graph with its ops as JavaScript, the tree, and the code."""

import ast
import linecache
import re
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import numpy as np

from autograd import Value, branches
from autograd.branches import Sketch
from autograd.checks.gradients import wrong_rules
from autograd.graph import operands, origin, rule, serial
from autograd.interface import javascript
from autograd.op import Op
from autograd.source import Call, span_at
from viz import text
from viz.graph import describe, formula
from viz.graph.code import has_text, text_of
from viz.graph.graph import NumberedGraph
from viz.graph.tree import Part
from viz.pages.bundle import JavaScript, number

_ROOMY, _MOST_BOXES, _CHUNK = 20, 24, 10  # computed boxes on a screen: with statements opened; at all; in a stretch
_LONGEST_RULE = 64  # inputs


class Lesson:
    """`data` refers to `functions` by their places."""

    def __init__(self, graph: NumberedGraph, shows_code: bool) -> None:
        self._graph, self._shows_code = graph, shows_code
        self.functions: list[JavaScript] = []
        self._kinds: dict[Hashable, tuple[int, dict[str, Any]]] = {}
        self._compiled: dict[tuple[Op, int], int | None] = {}
        self._statements: dict[ast.stmt, Call] = {}
        self._sites: dict[Hashable, tuple[int, Any]] = {}
        constants, args, kinds, pinned, fixed = dict[str, int](), list[int](), list[int](), {}, {}
        for place, node in enumerate(graph.nodes[graph.leaves :], graph.leaves):
            sources, numbers = operands(node)
            if len(graph.inputs[place]) == len(sources) and not graph.changed:
                args += graph.inputs[place]
            else:
                for x, seen in zip(sources, numbers, strict=True):
                    args.append(
                        -1 - constants.setdefault(repr(seen), len(constants)) if x is None else graph.index[id(x)]
                    )
                    if args[-1] in graph.changed and seen != graph.value[args[-1]]:
                        pinned[len(args) - 1] = number(seen)
            index, kind = self._kind(node)
            kinds.append(index)
            if kind["functions"] is None:
                fixed[place] = _recorded(node, graph.value[place])
        root = graph.nodes[graph.roots[0]]
        names = [graph.names.of(node) for node in range(len(graph.nodes))]
        self.data = {
            "leaves": list(map(number, graph.value[: graph.leaves])),
            "constants": [number(float(x)) for x in constants],
            "kindOf": kinds,
            "args": np.diff(args, prepend=0).tolist(),  # as differences, which are mostly 1
            "pinned": pinned,
            "fixed": fixed,
            "names": names,
            "parameters": sorted(graph.names.parameters),
            "weights": sorted(graph.names.parameters)
            or [i for i in range(graph.leaves) if re.match(r"(?i)[wb]|theta", names[i])],
            "tree": self._screen(graph.tree.root, None),
            "siteOf": [self._site(node) for node in graph.nodes],
            "branches": self._branches(root),
            "wrong": {graph.index[id(each.node)]: str(each) for each in wrong_rules(root)},
            "kinds": [kind for _, kind in self._kinds.values()],
            **self._code(),
        }

    def _functions(self, op: Op, inputs: int) -> int | None:
        if (op, inputs) not in self._compiled:
            pair = javascript.op_functions(op, inputs)
            self._compiled[op, inputs] = pair and len(self.functions)
            self.functions += map(JavaScript, pair or ())
        return self._compiled[op, inputs]

    def _kind(self, node: Value) -> tuple[int, dict[str, Any]]:
        """What nodes of one op share. In the formulas, `⟦i⟧` stands for an operand, and the last for the result."""
        op, (sources, numbers) = rule(node), operands(node)
        shape = tuple(x is None for x in sources) if op.partials else len(sources)
        key = (
            op,
            shape,
            tuple(n for x, n in zip(sources, numbers, strict=True) if x is None) if op.name == "pow" else (),
        )
        if key not in self._kinds:
            terms = [f"⟦{i}⟧" for i in range(len(sources) + 1)]
            rules = [""] * len(sources)
            if len(sources) <= _LONGEST_RULE or op.name in ("dot", "sum"):
                symbolic = [op.name != "pow" or x is not None for x in sources]
                rules = [each[0] for each in formula.partials(node, [terms], symbolic)]
            self._kinds[key] = len(self._kinds), {
                "op": text.label(op.name),
                "sign": formula.symbol(node),
                "inputs": len(sources),
                "is": formula.expression(node, terms[:-1]),
                "rules": rules if len(rules) == len(sources) else rules * 2,
                "functions": self._functions(op, len(sources)),
            }  # fmt: skip
        return self._kinds[key]

    def _screen(self, part: Part, inside: Part | None) -> Any:
        """A node's number; or a title, a subtitle, a prefix of names to leave off, and then the parts within."""
        graph, chain = self._graph, part.chain()
        if chain[-1].kind == "op" and part.parent:
            return chain[-1].node
        children = list(chain[-1].children or chain[-1:]) if part.children else []
        for child in list(children):  # a statement is worth a box only when there is no room for its ops
            inner = child.chain()[-1].children
            is_plain = not any(
                x.is_call or (x.kind == "iteration" and len(graph.tree.repeats(x)) > 1) for x in child.chain()
            )
            if is_plain and inner and sum(len(x.chain()[-1].children) or 1 for x in chain[-1].children) <= _ROOMY:
                children[(at := children.index(child)) : at + 1] = inner
        for each in chain:
            if self._shows_code and isinstance(each.subject, ast.stmt) and (part.parent or each is chain[-1]):
                self._note(each.subject)
        title, subtitle = describe.titles(graph, part, inside, with_code=self._shows_code)
        module = next((x.subject for x in chain[::-1] if x.kind == "module"), None)
        boxes = [self._screen(child, chain[-1]) for child in children]
        while len(boxes) > _MOST_BOXES:
            boxes = [_stretch(boxes[start : start + _CHUNK], start) for start in range(0, len(boxes), _CHUNK)]
        return [title, subtitle, "" if module is None else graph.names.of_module(module) + ".", *boxes]

    def _note(self, statement: ast.stmt) -> None:
        if statement in self._graph.tree.call_of:
            self._statements[statement] = self._graph.tree.call_of[statement]

    def _site(self, node: Value) -> int:
        source = node.source
        key = id(source.call.code), source.offset
        if key not in self._sites:
            statement = self._graph.tree.context(*source).statement
            # A leaf's statement may load data, and so name a folder.
            if statement and self._shows_code and (node.op or not has_text(statement)):
                self._note(statement)
            self._sites[key] = len(self._sites), (statement, source.span)
        return self._sites[key][0]

    def _code(self) -> dict[str, Any]:
        """The lines of the statements that made the graph; and for each site, its line number and its span in them."""
        # Cells have no useful names, but Python has their lines in the order that they ran.
        ran = {file: place for place, file in enumerate(linecache.cache)}
        home = self._home()

        def label(call: Call) -> str:
            return "" if call.namespace == home else Path(call.code.co_filename).name

        def order(statement: ast.stmt) -> tuple[object, ...]:
            call = self._statements[statement]
            file = call.code.co_filename
            return label(call), ran.get(file, 0), len(file), file, statement.lineno, statement.col_offset

        lines: list[tuple[str, int, str]] = []
        first_line = {}
        for statement in sorted(self._statements, key=order):
            call = self._statements[statement]
            start, _, texts = text_of(call.code, statement)
            first_line[statement] = len(lines) - start
            lines += [(label(call), start + i, line) for i, line in enumerate(texts)]
        sites = []
        for _, (statement, span) in self._sites.values():
            sites.append([span.line])
            if statement in first_line and span.column is not None:
                for line, column in (span.line, span.column), (span.end_line, span.end_column):
                    at = min(first_line[statement] + line, len(lines) - 1)
                    sites[-1] += [at, len(lines[at][2].encode()[:column].decode(errors="ignore"))]
        return {"lines": lines, "sites": sites}

    def _home(self) -> int | None:
        """The namespace of the script or the notebook in which the root was computed."""
        user_code = self._graph.tree.user_code
        calls = (place.call for place in origin(self._graph.nodes[self._graph.roots[0]]).chain())
        return next((call.namespace for call in calls if user_code.includes(call) and user_code.begins_at(call)), None)

    def _branches(self, root: Value) -> list[Any]:
        """The conditions on this graph's numbers that Python branched on: a line, an outcome and a formula."""
        graph, found = self._graph, []
        known = {serial(node): place for place, node in enumerate(graph.nodes)}

        def formula_of(sketch: Sketch) -> Any:
            if sketch.serial in known:
                return {"node": known[sketch.serial]} if graph.value[known[sketch.serial]] == sketch.number else None
            if sketch.op is None or (functions := self._functions(sketch.op, len(sketch.inputs))) is None:
                return number(sketch.number)
            inputs = list(map(formula_of, sketch.inputs))
            is_live = None not in inputs and any(isinstance(x, dict) for x in inputs)
            return {"functions": functions, "inputs": inputs} if is_live else number(sketch.number)

        for sketch, code, offset in list(branches.latest):
            if (sketch.serial or 0) < serial(root) and isinstance(condition := formula_of(sketch), dict):
                found.append([span_at(code, offset).line, sketch.number != 0, condition])
        return found


def _stretch(boxes: list[Any], start: int) -> Any:
    if len(boxes) == 1:
        return boxes[0]
    first, last = (
        box[0] if isinstance(box, list) else f"op {start + i * (len(boxes) - 1)}"
        for i, box in enumerate([boxes[0], boxes[-1]])
    )
    return [f"{first.partition(' … ')[0]} … {last.rpartition(' … ')[2]}", "", "", *boxes]


def _recorded(node: Value, out: float) -> dict[str, Any]:
    """For a custom op that only Python can run: its numbers, and its partials both by its rule and as measured."""
    op, (_, numbers) = rule(node), operands(node)
    measured = []
    for i, x in enumerate(numbers):
        step = 1e-6 * (abs(x) or 1)
        try:
            high, low = (op.compute(*numbers[:i], x + shift, *numbers[i + 1 :]) for shift in (step, -step))
            measured.append(number((high - low) / (2 * step)))
        except Exception:
            measured.append("NaN")
    partials = [number(derivative or 0.0) for derivative in op.partials_at(operands(node)[0], numbers, out)]
    return {"value": number(out), "inputs": list(map(number, numbers)), "partials": partials, "measured": measured}
